#!/usr/bin/env node
require("./host-heap.js");
require("./launch.js")("host");
