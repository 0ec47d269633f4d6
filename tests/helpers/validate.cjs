// Prints the Khronos validator's errors and warnings for a GLB, as JSON.
const fs = require("node:fs");
const validator = require("gltf-validator");

validator.validateBytes(new Uint8Array(fs.readFileSync(process.argv[2]))).then((report) => {
  console.log(JSON.stringify(report.issues.messages.filter((message) => message.severity < 2)));
});
