// Makes an uploaded image small enough to be part of a rule.

/** An item takes 256 KiB, which base64 makes a third longer. */
const MAX_BYTES = 255 << 10;
const LONGEST_SIDE_PX = 1600;
/** A JPEG is always drawn anew, since a camera notes in it where it was taken. */
const KEPT_TYPES = ["image/png", "image/gif", "image/webp"];

/** @returns {Promise<string>} a `data:` URL */
export async function inlined(/** @type {File} */ file) {
  const image = await createImageBitmap(file);
  if (KEPT_TYPES.includes(file.type) && file.size <= MAX_BYTES) {
    const bytes = Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte));
    return `data:${file.type};base64,${btoa(bytes.join(""))}`;
  }
  const canvas = document.createElement("canvas");
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("the browser cannot draw it");
  for (let scale = Math.min(1, LONGEST_SIDE_PX / Math.max(image.width, image.height)); ; scale *= 0.8) {
    [canvas.width, canvas.height] = [Math.ceil(image.width * scale), Math.ceil(image.height * scale)];
    // What is transparent would turn black.
    [pen.fillStyle, pen.imageSmoothingQuality] = ["#fff", "high"];
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(image, 0, 0, canvas.width, canvas.height);
    const address = canvas.toDataURL("image/jpeg", 0.82);
    if (address.length <= (MAX_BYTES * 4) / 3) return address;
  }
}
