"""Tools and their calls, in the form that chat templates read, which is OpenAI's.

A call or a tool comes in any provider's form. It goes out with its name and the rest under the key "function".
"""

import re
from typing import Any

from tok.chat.messages.values import as_list, as_object, from_json_text, is_blank, without_nulls
from tok.corpus.records import BadRecord

ToolCall = dict[str, Any]

ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
DECLARATION_KEYS = ("functionDeclarations", "function_declarations")  # Gemini's
JSON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "dict": "object"}
JSON_TYPES |= dict.fromkeys(("list", "tuple", "set"), "array")
_TAGGED_CALL = re.compile(r"<tool_call>(.*?)</tool_call>", re.DOTALL)
# Reasoning before a call lies between two tags of any spelling, such as <think> and </think>.
_REASONING_FIRST = re.compile(r"\s*[<\[◁][^\s{\"].*?[>\]▷]\s*(?=\[?\s*\{\s*\"|<tool_call>)", re.DOTALL)


def calls_of(value: Any, subject: str) -> list[ToolCall]:
    """Return the calls in a list of them, or in a single one."""
    return [call_of(call, subject) for call in as_list(value, subject)]


def call_of(value: Any, subject: str) -> ToolCall:
    call = as_object(value, subject)
    if "function" not in call:
        function = {"name": call.pop("name", None)}
        if key := next((key for key in ARGUMENT_KEYS if key in call), None):
            function["arguments"] = call.pop(key)
        call = {"type": "function", "function": function, **call}
    function = call["function"]
    if not isinstance(function, dict) or not isinstance(function.get("name"), str):
        raise BadRecord(f"{subject} has no name")
    function = without_nulls(function)
    arguments = function.get("arguments")
    function["arguments"] = (
        {} if is_blank(arguments) else from_json_text(arguments, f"`arguments` in {subject}")
    )
    return {**call, "function": function}


def split_call_text(text: str) -> tuple[str, str | list[str]]:
    """Return the reasoning that opens ShareGPT's `function_call`, with its tags, and the calls as JSON text."""
    found = None if text.lstrip().startswith("<tool_call>") else _REASONING_FIRST.match(text)
    reasoning = found[0] if found else ""
    rest = text[len(reasoning) :]
    is_all_tagged = rest.strip() and not _TAGGED_CALL.sub("", rest).strip()
    return reasoning, _TAGGED_CALL.findall(rest) if is_all_tagged else rest


def tools_of(value: Any, subject: str, *, nested: bool) -> list[Any]:
    """Return the tools in a field. With `nested`, a bare schema goes under "function" as well."""
    tools = []
    for item in as_list(value, subject):
        tool = from_json_text(item, "a tool")
        if not isinstance(tool, dict):
            tools.append(tool)
        elif key := next((key for key in DECLARATION_KEYS if tool.get(key)), None):
            tools += map(nested_tool, as_list(tool[key], subject))
        elif "toolSpec" in tool:  # Bedrock's
            spec = as_object(tool["toolSpec"], "a tool")
            schema = as_object(spec.pop("inputSchema", None), "a tool's schema")
            tools.append(nested_tool(spec | {"parameters": schema.get("json", schema)}))
        elif "input_schema" in tool:  # Anthropic's
            spec = {
                key: item
                for key, item in tool.items()
                if key not in ("input_schema", "type", "cache_control")
            }
            tools.append(nested_tool(spec | {"parameters": tool["input_schema"]}))
        else:
            tools.append(nested_tool(_with_schema(tool)) if nested else tool)
    return tools


def _with_schema(tool: dict[str, Any]) -> dict[str, Any]:
    """Return a tool with its parameters as a JSON schema, if they are a bare table of Python's types, as xLAM's are."""
    given = tool.get("parameters")
    if not isinstance(given, dict) or not given or "properties" in given:
        return tool
    if not all(isinstance(about, dict) and isinstance(about.get("type"), str) for about in given.values()):
        return tool
    properties, required = {}, []
    for name, about in given.items():
        kind = re.split(r"[\[,]", about["type"].lower())[0].strip()
        properties[name] = about | {"type": JSON_TYPES.get(kind, about["type"])}
        if "optional" not in about["type"].lower() and "default" not in about:
            required.append(name)
    return tool | {"parameters": {"type": "object", "properties": properties, "required": required}}


def nested_tool(tool: Any) -> Any:
    """Return a tool with its schema under "function", if it is a bare one."""
    if not isinstance(tool, dict) or "function" in tool or "name" not in tool:
        return tool
    return {"type": "function", "function": {key: item for key, item in tool.items() if key != "type"}}


def schema_of(tool: Any) -> Any:
    """Return the part of a tool that holds its name, nested or not."""
    return tool.get("function", tool) if isinstance(tool, dict) else tool
