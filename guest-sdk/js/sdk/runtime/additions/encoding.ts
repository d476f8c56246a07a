export { TextDecoder, TextEncoder } from "skillhost:encoding";
