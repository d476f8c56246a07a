/** A message for the user. The caller sees `skill_error`; any other exception is `crashed`. */
export class SkillError extends Error {
  override name = "SkillError";
}

/**
 * An HTTP request, a state operation or a call to another skill did not succeed.
 * Another skill's `skill_error` that is left uncaught reaches the user as this skill's own.
 */
export class HostError extends Error {
  override name = "HostError";
  /** Such as `permission_denied` or `timeout`. */
  readonly kind: string;

  constructor(kind: string, message: string) {
    super(message);
    this.kind = kind;
  }
}
