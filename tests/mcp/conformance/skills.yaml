# The tools and prompts that the conformance suite asks for. Those with `instructions` become
# instruction skills, and the others probes that take `steps`.

test_simple_text:
  steps: [{op: echo, value: This is a simple text response for testing.}]
test_image_content:
  manifest: &content {returns: content}
  steps:
    - op: echo
      value:
        - &picture
          type: image
          mimeType: image/png
          data: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC
test_audio_content:
  manifest: *content
  steps:
    - op: echo
      value:
        - {type: audio, mimeType: audio/wav, data: UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA==}
test_embedded_resource:
  manifest: *content
  steps:
    - op: echo
      value:
        - &note {type: resource, resource: {uri: "test://note", mimeType: text/plain, text: A note.}}
test_multiple_content_types:
  manifest: *content
  steps: [{op: echo, value: [{type: text, text: A dot and a note.}, *picture, *note]}]
test_error_handling:
  steps: [{op: fail, message: This tool intentionally returns an error for testing}]
test_tool_with_progress:
  steps:
    - {op: progress, done: 0, total: 100}
    - {op: sleep, ms: 50}
    - {op: progress, done: 50, total: 100}
    - {op: sleep, ms: 50}
    - {op: progress, done: 100, total: 100}
test_reconnection:
  steps: [{op: sleep, ms: 100}]
test_logging_tool:
  steps: [{op: log, message: For the journal alone.}]
test_custom_headers:
  manifest:
    parameters:
      properties: {region: {type: string, x-mcp-header: Region}}
json_schema_2020_12_tool:
  manifest:
    parameters:
      $schema: https://json-schema.org/draft/2020-12/schema
      type: object
      $defs:
        address: {$anchor: addressDef, type: object}
      properties:
        address: {$ref: "#/$defs/address"}
        phone: {type: string}
        email: {type: string}
      allOf: [{anyOf: [{required: [phone]}, {required: [email]}]}]
      if: {required: [address]}
      then: {required: [phone]}
      else: {required: [email]}
      additionalProperties: false

test_streaming_elicitation: &approved
  manifest: {invocation: {approval: required}}
test_input_required_result_elicitation: *approved
test_input_required_result_request_state: *approved
test_input_required_result_tampered_state: *approved
test_input_required_result_capabilities: *approved

test_simple_prompt:
  instructions: This is a simple prompt for testing.
test_prompt_with_arguments:
  instructions: "Prompt with arguments: arg1='$arg1', arg2='$arg2'"
  manifest:
    parameters:
      properties: {arg1: {type: string}, arg2: {type: string}}
      required: [arg1, arg2]
test_input_required_result_prompt:
  manifest: {invocation: {approval: required}}
  instructions: A prompt that needs approval.
