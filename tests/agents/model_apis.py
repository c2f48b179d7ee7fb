"""The four model APIs that agent CLIs speak: reading a request, and streaming one answer."""

import json
import uuid
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict


@dataclass
class Request:
    """`history` holds ("user" | "context" | "result", text) and ("call", tool), in order."""

    tools: list[str]
    history: list[tuple[str, str]] = field(default_factory=list)


def strings_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


def _flat(value):
    return "\n".join(strings_in(value))


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _said(role, blocks):
    kind = "user" if role == "user" else "context"
    return [(kind, block["text"]) for block in blocks if "text" in block and role != "assistant"]


def _new_id():
    return uuid.uuid4().hex[:16]


def _named_events(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def read_messages(body):
    request = Request([tool["name"] for tool in body.get("tools", [])])
    request.history.append(("context", _flat([body.get("system"), body.get("tools")])))
    for message in body["messages"]:
        for block in _blocks(message["content"]):
            if block["type"] == "tool_use":
                request.history.append(("call", block["name"]))
            elif block["type"] == "tool_result":
                request.history.append(("result", _flat(block.get("content"))))
            else:
                request.history += _said(message["role"], [block])
    return request


def stream_messages(answer, model):
    if isinstance(answer, Call):
        block = {"type": "tool_use", "id": f"toolu_{_new_id()}", "name": answer.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{_new_id()}", "type": "message", "role": "assistant", "model": model}
    stop = {"stop_reason": "tool_use" if isinstance(answer, Call) else "end_turn"}
    return _named_events(
        [
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def read_gemini(body):
    groups = body.get("tools", [])
    request = Request([t["name"] for g in groups for t in g.get("functionDeclarations", [])])
    request.history.append(("context", _flat([body.get("systemInstruction"), groups])))
    for message in body["contents"]:
        for part in message["parts"]:
            if "functionCall" in part:
                request.history.append(("call", part["functionCall"]["name"]))
            elif "functionResponse" in part:
                request.history.append(("result", _flat(part["functionResponse"]["response"])))
            elif message.get("role") == "user":
                request.history += _said("user", [part])
    return request


def gemini_answer(answer):
    if isinstance(answer, Call):
        part = {"functionCall": {"name": answer.tool, "args": answer.arguments}}
    else:
        part = {"text": answer}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return json.dumps({"candidates": [candidate], "usageMetadata": usage})


def stream_gemini(answer, model):
    return f"data: {gemini_answer(answer)}\n\n"


def read_chat(body):
    request = Request([tool[tool["type"]]["name"] for tool in body.get("tools", [])])
    request.history.append(("context", _flat(body.get("tools"))))
    for message in body["messages"]:
        if message["role"] == "tool":
            request.history.append(("result", _flat(message["content"])))
        else:
            request.history += _said(message["role"], _blocks(message.get("content")))
        for call in message.get("tool_calls") or []:
            request.history.append(("call", call["function"]["name"]))
    return request


def stream_chat(answer, model):
    if isinstance(answer, Call):
        function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": f"call_{_new_id()}", "type": "function", "function": function}
        delta, finish = {"tool_calls": [call]}, "tool_calls"
    else:
        delta, finish = {"content": answer}, "stop"
    head = {"id": _new_id(), "object": "chat.completion.chunk", "created": 1, "model": model}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    chunks = [
        {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
    ]
    return "".join(f"data: {json.dumps(head | chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def read_responses(body):
    request = Request([tool.get("name", tool["type"]) for tool in body.get("tools", [])])
    request.history.append(("context", _flat(body.get("instructions"))))
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "message":
            request.history += _said(item["role"], _blocks(item["content"]))
        elif kind.endswith("_call"):
            request.history.append(("call", item["name"]))
        elif kind.endswith("_output"):
            request.history.append(("result", _flat(item["output"])))
    return request


def stream_responses(answer, model):
    if isinstance(answer, Call):
        item = {"type": "function_call", "call_id": f"call_{_new_id()}", "name": answer.tool}
        item["arguments"] = json.dumps(answer.arguments)
    else:
        item = {"type": "message", "id": f"msg_{_new_id()}", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": answer}]
    response = {"id": f"resp_{_new_id()}"}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return _named_events(
        [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]
    )


BY_PATH_ENDING = {
    "/messages": (read_messages, stream_messages),
    ":streamGenerateContent": (read_gemini, stream_gemini),
    "/chat/completions": (read_chat, stream_chat),
    "/responses": (read_responses, stream_responses),
}
