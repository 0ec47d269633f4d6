// `python3 tools/run.py wasm` builds the module that this describes.
declare const packed: string;
export default packed;
