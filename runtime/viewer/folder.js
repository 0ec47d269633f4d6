// Watches the served folder for exports that are added, removed or written again.

const EVERY_MILLISECONDS = 700;

/** `changes` rises when a file that was loaded is written again. @typedef {{names: string[], source: string, changes: number}} Listing */

/** Calls back with the folder's listing now, and then whenever it differs. Null means that the server is gone. @param {(listing: Listing | null) => Promise<void>} changed */
export async function watchFolder(changed) {
  let last = "";
  async function check() {
    const text = await fetch("/exports.json").then(
      (response) => response.text(),
      () => "null",
    );
    try {
      if (text !== last) await changed(JSON.parse(text));
    } finally {
      last = text;
      setTimeout(check, EVERY_MILLISECONDS);
    }
  }
  await check();
}
