// Tool definitions, out of any vendor's format.

/** An item of a vendor's `tools`. */
export interface Entry {
  name: string;
  description: string;
  parameters?: object;
  input_schema?: object;
  parametersJsonSchema?: object;
  function?: Entry;
  functionDeclarations?: Entry[];
}

export function unwrap(entries: Entry[]): Pick<Entry, "name" | "description" | "parameters">[] {
  const tools = entries.flatMap((it) => it.functionDeclarations ?? it.function ?? it);
  return tools.map(({ name, description, ...it }) => {
    const parameters = it.parameters ?? it.input_schema ?? it.parametersJsonSchema;
    return { name, description, parameters };
  });
}
