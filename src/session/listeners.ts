/** As the editor's EventEmitter, for the parts that run without an editor. */
export class Listeners<Event> {
  private readonly listeners = new Set<(event: Event) => void>();

  add(listener: (event: Event) => void): { dispose(): void } {
    this.listeners.add(listener);
    return { dispose: () => this.listeners.delete(listener) };
  }

  fire(event: Event): void {
    for (const listener of this.listeners) listener(event);
  }
}
