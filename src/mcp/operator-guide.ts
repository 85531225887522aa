export const operatorGuide = {
  name: "container-operator",
  description: "How to set up and use development containers with the `containers` tool.",
  text: "Call `containers` with an `operation`.",
};
