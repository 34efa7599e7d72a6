// Requests to the desk's routes, and what this browser remembers.

const TIMEOUT_MS = 20_000;

/** Fetch with a time limit, so that a connection that hangs is tried again like one that fails. */
export function request(path, options = {}) {
  return fetch(`/desk/${path}`, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
}

/** The JSON at a route, or null if it cannot be had now. */
export async function read(path) {
  try {
    const response = await request(path);
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

/** 32 hex digits. `crypto.randomUUID` would fail over plain HTTP. */
export function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Values that outlive the page, under one prefix. A browser that refuses storage only forgets them. */
export class LocalStore {
  constructor(prefix) {
    this.prefix = `humanscore/${prefix}/`;
  }

  get(name) {
    return attempt(() => JSON.parse(localStorage.getItem(this.prefix + name)));
  }

  set(name, value) {
    attempt(() => localStorage.setItem(this.prefix + name, JSON.stringify(value)));
  }

  remove(name) {
    attempt(() => localStorage.removeItem(this.prefix + name));
  }

  names() {
    const keys = attempt(() => Object.keys(localStorage)) ?? [];
    return keys.filter((key) => key.startsWith(this.prefix)).map((key) => key.slice(this.prefix.length));
  }
}

function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}
