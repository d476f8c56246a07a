// What a form needs to know of a JSON Schema: which control suits a value, and what to hide of it.
// Whether the value is valid, and of which type a text is, the host decides.

const OTHER_PEERS = ["anyOf", "oneOf", "then", "else", "contentSchema"];
const ITEMS = ["prefixItems", "items", "additionalItems", "contains", "unevaluatedItems"];
/** Keywords that quote a value. */
const QUOTING = ["default", "const", "enum", "examples", "example"];

/** Arrays and objects. A number that keeps its digits is an object too, but has no prototype. */
const isContainer = (value) => value instanceof Object;

export function typeOf(value) {
  if (isContainer(value)) return Array.isArray(value) ? "array" : "object";
  if (value === null) return "null";
  return typeof value === "object" ? "number" : typeof value;
}

/** The subschemas that may describe one value. */
export class Shape {
  #root;
  #own;
  #nodes;

  constructor(root, own = [root], isSensitive = false) {
    [this.#root, this.#own] = [root, own];
    this.#nodes = reach(own, (node) => this.#peers(node));
    this.isSensitive = isSensitive || this.#nodes.some(isMarked);
    /** Whether it, or any part of it, is sensitive. */
    this.hides = this.isSensitive || this.#hides(own);
  }

  get names() {
    return [...new Set(this.#nodes.flatMap((node) => Object.keys(node.properties ?? {})))];
  }

  get required() {
    return reach(this.#own, (node) => this.#certain(node)).flatMap((node) => node.required ?? []);
  }

  get types() {
    return [
      ...new Set(this.#nodes.flatMap((node) => node.type ?? listed(node)?.map(typeOf) ?? [])),
    ];
  }

  keyword(name) {
    return this.#nodes.find((node) => name in node)?.[name];
  }

  /** A property that is not declared may be a sensitive one, misnamed. */
  property(name) {
    const declaring = this.#nodes.filter((node) => Object.hasOwn(node.properties ?? {}, name));
    const patterns = this.#nodes.flatMap((node) => Object.values(node.patternProperties ?? {}));
    const isSuspect = declaring.length ? this.#hides(patterns) : this.hides;
    const own = declaring.map((node) => node.properties[name]);
    return new Shape(this.#root, own, this.isSensitive || isSuspect);
  }

  /** Whether a value of this type could fit. */
  admits(type) {
    const admits = (node) => {
      const named = node.type ?? listed(node)?.map(typeOf) ?? type;
      return (
        [named].flat().some((it) => (it === "integer" ? "number" : it) === type) &&
        this.#certain(node).every(admits) &&
        [node.anyOf, node.oneOf].every((branches) => branches?.some(admits) ?? true)
      );
    };
    return this.#own.length === 0 || this.#own.some(admits);
  }

  /** Its values, if it lists them all. */
  get choices() {
    const union = (nodes) => {
      const lists = nodes?.map(of);
      return lists?.length && lists.every(Boolean) ? lists.flat() : undefined;
    };
    const of = (node) =>
      listed(node) ??
      union([node.type ?? []].flat().map((it) => ({ enum: FEW_VALUES[it] }))) ??
      this.#certain(node).map(of).find(Boolean) ??
      union(node.anyOf ?? node.oneOf);
    return union(this.#own);
  }

  /** `value`, with what `hide` makes of each part that may be sensitive. */
  mask(value, hide) {
    if (!this.hides || value === null || value === "") return value;
    if (this.isSensitive || !isContainer(value)) return hide(value);
    if (Array.isArray(value)) {
      const items = this.#nodes.flatMap((node) => ITEMS.flatMap((key) => node[key] ?? []));
      const shape = new Shape(this.#root, items);
      return shape.hides ? value.map((item) => shape.mask(item, hide)) : hide(value);
    }
    const masked = ([name, member]) => [name, this.property(name).mask(member, hide)];
    return Object.fromEntries(Object.entries(value).map(masked));
  }

  /** The whole schema, with `mask` for each default and example that may be sensitive. */
  maskedSchema(mask) {
    if (!this.hides) return this.#root;
    const all = reach([this.#root], Object.values);
    const hiding = all.filter((node) => this.#hides([node]));
    const marked = all.filter((node) => new Shape(this.#root, [node]).isSensitive);
    const quoting = new Set([
      ...reach(hiding, (node) => this.#certain(node)),
      ...reach(marked, (node) => this.#parts(node)),
    ]);
    const maps = new Set(all.flatMap((node) => [node.properties, node.$defs, node.definitions]));
    const copy = (node) => {
      if (typeOf(node) !== "object") return Array.isArray(node) ? node.map(copy) : node;
      const isSecret = (key) => QUOTING.includes(key) && quoting.has(node) && !maps.has(node);
      const entries = Object.entries(node);
      return Object.fromEntries(entries.map(([key, it]) => [key, isSecret(key) ? mask : copy(it)]));
    };
    return copy(this.#root);
  }

  #hides(nodes) {
    return reach(nodes, (node) => this.#parts(node)).some(isMarked);
  }

  #parts(node) {
    const { $defs, definitions, ...used } = node;
    return [this.#target(node), ...Object.values(used), ...Object.values(node.properties ?? {})];
  }

  #peers(node) {
    const others = OTHER_PEERS.flatMap((key) => node[key] ?? []);
    const dependent = Object.values({ ...node.dependentSchemas, ...node.dependencies });
    return [...this.#certain(node), ...others, ...dependent];
  }

  #certain(node) {
    return [this.#target(node), node.allOf].flat().filter(isContainer);
  }

  #target({ $ref }) {
    if (typeof $ref !== "string" || !/^#(\/|$)/.test($ref)) return undefined;
    const keys = decodeURIComponent($ref).split("/").slice(1);
    const plain = (key) => key.replaceAll("~1", "/").replaceAll("~0", "~");
    return keys.reduce((node, key) => node?.[plain(key)], this.#root);
  }
}

const FEW_VALUES = { boolean: [true, false], null: [null] };

const listed = (node) => (node.const === undefined ? node.enum : [node.const]);

const isMarked = (node) => node["x-sensitive"] === true;

/** `nodes`, and all that `next` leads to from them. */
function reach(nodes, next) {
  const found = new Set(nodes.filter(isContainer));
  for (const node of found) for (const it of next(node).filter(isContainer)) found.add(it);
  return [...found];
}
