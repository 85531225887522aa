// Runs before the bundles, in syntax that an old Node.js can read, so that it can say which version is needed.
module.exports = function launch(entry) {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major < 22 || (major === 22 && minor < 13)) {
    console.error(`containerized-strands-agents needs Node.js 22.13 or newer, and this is ${process.version}.`);
    process.exit(1);
  }
  // Node 22 warns that its SQLite is experimental, which a user can do nothing about.
  process.removeAllListeners("warning");
  require("node:module").enableCompileCache();
  require(`../dist/lib/${entry}.js`);
};
