// By default garbage may reach four times the live heap, and the memory that it took is never given back. The flag is set
// here because an unknown one on the command line would keep a later Node.js from starting.
require("node:v8").setFlagsFromString("--heap-growing-percent=50");
