#!/usr/bin/env node
const launch = require("./launch.js");

process.argv.splice(2, 0, "ui");
launch("cli");
