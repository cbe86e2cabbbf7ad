// Every page works without this script. It adds copying, confirming, chart read-outs and waiting.

const POLL_MS = 2000;

/** @param {HTMLButtonElement} button */
function offerCopy(button) {
  const source = button.parentElement.querySelector("pre");
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // The clipboard needs HTTPS and permission. Selected text can still be copied by hand.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => button.replaceChildren("Copy"), 1500);
  });
}

/** @param {HTMLElement} chart */
function offerReadout(chart) {
  const slots = [...chart.querySelectorAll(".slot")];
  const readout = chart.querySelector(".readout");
  let current = -1;

  /** @param {number} index A slot, or -1 for none. */
  const show = (index) => {
    slots[current]?.classList.remove("current");
    current = index;
    slots[index]?.classList.add("current");
    readout.textContent = slots[index]?.dataset.readout ?? "";
    if (index < 0) return;
    const { left, right } = slots[index].getBoundingClientRect();
    const origin = chart.getBoundingClientRect().left;
    const beside = index < slots.length / 2 ? right + 8 : left - 8 - readout.offsetWidth;
    readout.style.left = `${Math.max(0, Math.min(beside - origin, chart.clientWidth - readout.offsetWidth))}px`;
  };

  chart.addEventListener("pointerover", ({ target }) => show(slots.indexOf(target.closest(".slot"))));
  chart.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && show(-1));
  chart.addEventListener("focus", () => current < 0 && show(slots.length - 1));
  chart.addEventListener("blur", () => show(-1));
  chart.addEventListener("keydown", (event) => {
    const last = slots.length - 1;
    const wanted = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    show(Math.max(0, Math.min(wanted, last)));
  });
}

/** @param {string} list An API list. The page reloads once it has an item. */
async function reloadWhenListed(list) {
  const page = document.hidden
    ? undefined
    : await fetch(list)
        .then((response) => response.json())
        .catch(() => undefined);
  if (page?.items?.length > 0) location.reload();
  else setTimeout(reloadWhenListed, POLL_MS, list);
}

document.querySelectorAll("button[data-copy]").forEach(offerCopy);
document.querySelectorAll(".chart").forEach(offerReadout);
for (const { dataset } of document.querySelectorAll("[data-await]")) reloadWhenListed(dataset.await);

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// On a phone the sections scroll sideways, and the current one may start out of sight.
const section = document.querySelector(".sidebar [aria-current]");
section?.closest("nav").scrollTo({ left: section.offsetLeft - 100 });

// Reloading must neither repeat a change, such as making a key, nor announce it again.
const address = new URL(location.href);
address.searchParams.delete("done");
history.replaceState(null, "", address);
