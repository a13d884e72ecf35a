// The newer images of a module's containers. The module's advice has the command that takes them.
import { card, muted, table } from "./dom.js";
import { when } from "./time.js";

/** @param {NewerImage} image */
const row = ({ container, image, moved, minor, major, asked, error }) =>
  [[container, muted(image)], minor || (moved ? "the same tag, with a newer image" : "none"), major || "none", [asked && when(asked), muted(error)]];

/** @param {NewerImage[]} images */
export const imagesCard = (images) => images.length > 0 && card("images", "Newer images", table(["Container", "Newer", "Major version", "Asked"], images.map(row)));
