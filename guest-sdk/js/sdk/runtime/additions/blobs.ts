import { Blob } from "formdata-node";

export { Blob, File, FormData } from "formdata-node";

Object.assign(Blob.prototype, {
  async bytes(this: Blob): Promise<Uint8Array> {
    return new Uint8Array(await this.arrayBuffer());
  },
});
