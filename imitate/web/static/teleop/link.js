// The connection to the robot, which comes back by itself.

const SEAT_TAKEN = 4000;
const RETRY_MS = 500;

export class Link {
  #socket;
  #isOver = false;

  /** `onLoss` is told "taken" if another page is driving, and otherwise "offline". */
  constructor(onMessage, onLoss) {
    const connect = () => {
      // Relative to the page, so the token and any forwarded port come along.
      this.#socket = new WebSocket(new URL("drive", location.href).href.replace("http", "ws"));
      this.#socket.onmessage = ({ data }) => onMessage(JSON.parse(data));
      this.#socket.onclose = ({ code }) => {
        if (this.#isOver) return;
        onLoss(code === SEAT_TAKEN ? "taken" : "offline");
        setTimeout(connect, RETRY_MS);
      };
    };
    connect();
  }

  send(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  end() {
    this.#isOver = true;
    this.#socket.close();
  }
}
