#!/usr/bin/env node
import { launch } from "./launch.js";

process.argv.splice(2, 0, "ui");
launch("cli");
