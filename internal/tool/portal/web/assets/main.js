// Signs in, and then starts the pages.
import { byId, draw, messageOf, note, pause } from "./dom.js";
import { run } from "./router.js";
import { api, credential, forget } from "./session.js";
import { arrive, isOutage, isSignInLink, signInPage } from "./signin.js";

byId("skip").addEventListener("click", () => byId("main").focus());
// A sign-in link opened over this page changes only the fragment, and a sign-in or sign-out in another tab only the storage.
addEventListener("hashchange", () => isSignInLink() && location.reload());
addEventListener("storage", ({ key }) => (key === "credential" || key === null) && location.reload());

let reason = sessionStorage.getItem("reason") ?? "";
sessionStorage.removeItem("reason");

async function enter() {
  await arrive().catch((error) => {
    if (isOutage(error)) throw error;
    reason = messageOf(error);
  });
  if (!credential()) return byId("main").replaceChildren(await signInPage(reason));
  /** @type {User | void} */
  const user = await api("GET", "/me").catch((error) => {
    if (error.cause !== 401) throw error;
    forget(reason || "Your sign-in has ended.");
  });
  if (user) run(user, reason && `${reason} You are still signed in as ${user.name}.`);
}

// Only a refusal signs the user out. An outage of the portal or of the provider is waited out.
for (;;) {
  try {
    await enter();
    break;
  } catch (error) {
    draw(byId("main"), note("warn", `${messageOf(error)} Trying again…`));
    await pause(1000);
  }
}
