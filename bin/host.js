#!/usr/bin/env node
const launch = require("./launch.js");

launch("host");
