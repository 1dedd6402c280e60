// The board's WebSocket. It reconnects by itself, and has at most one frame and one command in flight.
const HEARTBEAT_TIMEOUT_MS = 10000; // the server sends a frame at least every three seconds
const RECONNECT_DELAY_MS = 1000;

export class SocketClient {
  constructor(path, board) {
    this.url = new URL(path, location.origin).href.replace(/^http/, "ws");
    this.board = board;
    this.abortController = new AbortController();
    // The socket itself may not detect this for minutes.
    const options = { signal: this.abortController.signal };
    addEventListener("offline", () => this.scheduleReconnect(), options);
    this.openSocket();
  }

  get isIdle() {
    return !this.isAwaitingAnswer && !this.queue.length;
  }

  openSocket() {
    const socket = (this.socket = new WebSocket(this.url));
    this.queue = [];
    this.tokensByPanel = {};
    this.heldRequest = null;
    this.isAwaitingAnswer = false;
    this.resetHeartbeatTimeout();
    socket.onopen = () => {
      this.board.setConnected(true);
      this.board.subscribeToSession();
      this.sendMessage({ type: "next" });
    };
    socket.onclose = () => this.scheduleReconnect();
    socket.onmessage = ({ data }) => this.handleMessage(JSON.parse(data), socket);
  }

  async handleMessage(message, socket) {
    if (message.type === "frame") clearTimeout(this.timer);
    try {
      this.decodePanels(message.panels ?? {});
      await this.board.applyUpdate(message);
    } finally {
      if (socket === this.socket) this.requestNext(message.type);
    }
  }

  // Gives each changed panel its `output`. See sessions/panel_content.py.
  decodePanels(panels) {
    for (const [key, { step, text, edits }] of Object.entries(panels)) {
      if (!text && !edits) continue;
      const tokens = (this.tokensByPanel[key] = text?.split('"') ?? this.tokensByPanel[key]);
      for (let index = 0; index < edits?.length; index += 2) tokens[edits[index]] = edits[index + 1];
      panels[key] = { step, output: JSON.parse(tokens.join('"')) };
    }
  }

  requestNext(type) {
    if (type === "answer") {
      this.isAwaitingAnswer = false;
      this.flushQueue();
      if (this.isIdle) this.board.releaseControls();
      this.resumeFrames();
      return;
    }
    if (this.heldRequest) {
      this.heldRequest.isDue = true;
      return;
    }
    // A hidden tab gets no animation frames, so its subscription is not renewed.
    requestAnimationFrame(() => this.sendMessage({ type: "next" }) && this.resetHeartbeatTimeout());
  }

  // Requests no frame until the returned function is called and the commands before that are answered.
  holdFrames() {
    const request = (this.heldRequest ??= { isDue: false });
    request.isReleased = false;
    return () => {
      request.isReleased = true;
      this.resumeFrames();
    };
  }

  resumeFrames() {
    if (!this.heldRequest?.isReleased || !this.isIdle) return;
    const { isDue } = this.heldRequest;
    this.heldRequest = null;
    if (isDue) this.requestNext("frame");
  }

  // While a command is in flight, later values of the same control replace each other in the queue.
  sendCommand(command) {
    const last = this.queue.at(-1);
    const isSameControl = last?.name === command.name && last.setting === command.setting;
    if (isSameControl && command.inputs) {
      const control_values = { ...last.inputs.control_values, ...command.inputs.control_values };
      last.inputs = { ...last.inputs, ...command.inputs, control_values };
    } else if (isSameControl && command.name !== "clear_input" && "value" in command) {
      last.value = command.value;
    } else {
      this.queue.push(command);
    }
    this.flushQueue();
  }

  flushQueue() {
    if (this.isAwaitingAnswer || !this.queue.length) return;
    this.isAwaitingAnswer = this.sendMessage({ type: "command", command: this.queue.shift() });
  }

  sendMessage(message) {
    const isOpen = this.socket?.readyState === WebSocket.OPEN;
    if (isOpen) this.socket.send(JSON.stringify(message));
    return isOpen;
  }

  resetHeartbeatTimeout() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.scheduleReconnect(), HEARTBEAT_TIMEOUT_MS);
  }

  scheduleReconnect() {
    this.detachSocket()?.close(); // a socket that is stuck connecting would delay the next
    this.board.setConnected(false);
    this.timer = setTimeout(() => this.openSocket(), RECONNECT_DELAY_MS);
  }

  close() {
    this.abortController.abort();
    const socket = this.detachSocket();
    if (socket?.readyState === WebSocket.OPEN) socket.close();
  }

  detachSocket() {
    clearTimeout(this.timer);
    const socket = this.socket;
    this.socket = null;
    if (socket) {
      socket.onclose = socket.onmessage = null;
      socket.onopen = () => socket.close();
    }
    return socket;
  }
}
