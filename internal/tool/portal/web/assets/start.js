// Loads the page's scripts. If one of them or the style fails to load, the page is loaded again once the portal answers.
const main = "/assets/main.js";
try {
  if (!document.styleSheets[0]?.cssRules.length) throw new Error("the style did not load");
  await import(main);
} catch (error) {
  console.error(error);
  document.getElementById("main")?.replaceChildren("The page did not load completely. Trying again…");
  setInterval(() => fetch(main).then((reply) => reply.ok && location.reload(), console.debug), 2000);
}
export {};
