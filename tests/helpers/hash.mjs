// This prints the hash that a WebAssembly build of tests/core/seeded.c gives for some seeds.
import { readFileSync } from "node:fs";

const [path, seeds] = process.argv.slice(2);
const { instance } = await WebAssembly.instantiate(readFileSync(path), {});
const hash = BigInt.asUintN(64, instance.exports.hash_of_seeds(0, Number(seeds)));
console.log(JSON.stringify(String(hash)));
