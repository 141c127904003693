// Keeps a key press or a click from answering for an item that the person has not seen.

// About the time that it takes to react to anything: an earlier press was meant for the last item.
const GLANCE_MS = 300;

export class Gate {
  #node;
  #timer;
  #turn = 0;
  #painted = false;
  #openedAt = Infinity;

  constructor(node) {
    this.#node = node;
  }

  close() {
    this.#turn += 1;
    this.#painted = false;
    this.#openedAt = Infinity;
    clearTimeout(this.#timer);
    this.#node.removeAttribute("data-ready");
  }

  /** Opens a glance after the node has been painted with its images. */
  async openOnceSeen() {
    this.close();
    const turn = this.#turn;
    await Promise.allSettled([...this.#node.querySelectorAll("img")].map((image) => image.decode()));
    await new Promise(requestAnimationFrame);
    if (turn !== this.#turn) return;
    this.#painted = true;
    this.#wait();
  }

  /** Whether the event counts. An early one restarts the wait, so drumming on a key never gets in. */
  admits(event) {
    if (!event.repeat && event.timeStamp >= this.#openedAt) return true;
    if (this.#painted && this.#openedAt === Infinity) this.#wait();
    return false;
  }

  #wait() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#openedAt = performance.now();
      this.#node.setAttribute("data-ready", "");
    }, GLANCE_MS);
  }
}
