// A clip's waveform on a canvas, with a chosen part that can be heard.

export class Waveform {
  #canvas;
  #context = new AudioContext();
  #peaks = [];
  #source = null;
  #startedAt = 0;
  buffer = null;
  part = [0, 0];

  constructor(canvas) {
    this.#canvas = canvas;
  }

  async decode(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error("Its audio cannot be fetched.");
    return this.#context.decodeAudioData(await response.arrayBuffer());
  }

  // Without a buffer, the canvas is cleared.
  show(buffer) {
    this.stop();
    this.buffer = buffer;
    const samples = buffer?.getChannelData(0) ?? [];
    const step = samples.length / this.#canvas.width;
    this.#peaks = new Float32Array(this.#canvas.width);
    for (let at = 0; at < samples.length; at += 4) {
      const column = Math.floor(at / step);
      this.#peaks[column] = Math.max(this.#peaks[column], Math.abs(samples[at]));
    }
    this.draw();
  }

  get playing() {
    return this.#source !== null;
  }

  // A browser plays nothing before the user has pressed a key or clicked.
  play(from = this.part[0], to = this.part[1]) {
    this.stop();
    if (!this.buffer || navigator.userActivation?.hasBeenActive === false) return;
    this.#context.resume();
    const source = (this.#source = new AudioBufferSourceNode(this.#context, { buffer: this.buffer }));
    source.connect(this.#context.destination);
    source.onended = () => this.#source === source && this.stop();
    source.start(0, Math.max(0, from), Math.max(0, to - from));
    this.#startedAt = this.#context.currentTime - from;
    const animate = () => {
      this.draw();
      if (this.#source === source) requestAnimationFrame(animate);
    };
    animate();
  }

  stop() {
    this.#source?.stop();
    this.#source = null;
  }

  draw() {
    const { width, height } = this.#canvas;
    const pen = this.#canvas.getContext("2d");
    pen.clearRect(0, 0, width, height);
    if (!this.buffer) return;
    const columnOf = (seconds) => (seconds / this.buffer.duration) * width;
    const [[first, last], loudest] = [this.part.map(columnOf), Math.max(...this.#peaks, 1e-3)];
    pen.fillStyle = getComputedStyle(this.#canvas).color;
    this.#peaks.forEach((peak, column) => {
      const length = Math.max(1, (0.9 * height * peak) / loudest);
      pen.globalAlpha = first <= column && column <= last ? 1 : 0.25;
      pen.fillRect(column, (height - length) / 2, 1, length);
    });
    pen.globalAlpha = 1;
    const marks = this.playing ? [columnOf(this.#context.currentTime - this.#startedAt)] : [];
    for (const column of [first, last, ...marks]) pen.fillRect(column - 1, 0, 3, height);
  }
}
