// A skill's variables are those of its permissions, and no file adds to them.
export const config = () => ({ parsed: {} });
export default { config };
