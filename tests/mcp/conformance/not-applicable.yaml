# The scenarios of the conformance suite, and single checks of them, that don't apply to skillhost.
# The suite fails if one of these passes, or if anything else fails.
server:
  # A prompt is the text of a SKILL.md, and runs no handler that could add other content.
  - prompts-get-embedded-resource
  - prompts-get-with-image

  # Logging is deprecated since 2026-07-28, and not advertised. A guest's log goes to the journal.
  - logging-set-level
  - tools-call-with-logging

  # A guest can't reach the client's model or its roots.
  - tools-call-sampling
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-capability-check

  # The host's one question is `approval`, a yes or a no. These expect other questions.
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - input-required-result-basic-elicitation
  - input-required-result-ignore-extra-params
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-non-tool-request:sep-2322-non-tool-complete

  # No tool needs a capability of the client: without elicitation, an operator can approve.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400

  # These need a tool that changes the catalog, which no skill can. tests/mcp/tools.rs covers the
  # notifications, through `deploy`.
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription

  # These read `test://` URIs, and resources here are `skill://` files. The sep-2640 scenarios and
  # tests/mcp/instructions.rs read those. There are no templates, and no subscriptions to a file.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe

  # The tasks extension is not advertised: a call ends within its skill's timeout.
  - tasks-capability-negotiation
  - tasks-dispatch-and-envelope
  - tasks-lifecycle
  - tasks-mrtr-composition
  - tasks-mrtr-input
  - tasks-request-headers
  - tasks-request-state-removal
  - tasks-required-task-error
  - tasks-wire-fields
