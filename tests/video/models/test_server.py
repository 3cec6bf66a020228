"""`--server`, against a mock of OpenAI's and Ollama's chat APIs on the loopback interface."""

import base64
import io
import json
import subprocess
import sys
import threading
import time
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2 as httpx
import pytest
from PIL import Image

import vidcap
from vidcap.demo.film import write_film
from vidcap.video.models.connection import Connection, credentials
from vidcap.video.models.server import ServerCaptioner
from vidcap.video.options import Options

KEY = "sk-a-secret-of-the-test"
OLD = "0.11.11"  # an Ollama that cannot be forbidden to drop frames
COLOURS = ["red", "green", "blue"]


def reply(text, finish="stop", **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"content": text, **message}}
    return 200, {"model": "eyes", "choices": [choice]}


def refusal(status, message, headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers


def pictures(request):
    parts = request["messages"][0]["content"]
    urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def colour(request):
    pixel = pictures(request)[0].getpixel((0, 0))
    return COLOURS[pixel.index(max(pixel))]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(str(self.headers))
        page = self.server.pages.get(self.path)
        self.send(200 if page else 404, (page or "").encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"path": self.path, "key": self.headers["Authorization"], "at": time.monotonic()}
        self.server.requests.append(request)
        self.server.headers.append(str(self.headers))
        status, body, headers = (*self.server.answer(request), None)[:3]
        self.send(status, json.dumps(body).encode(), headers)

    def send(self, status, content, headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("VIDCAP_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.url = [], f"http://127.0.0.1:{mock.server_port}/v1"
        mock.pages, mock.headers = {}, []
        mock.answer = lambda request: reply(f"it is {colour(request)}")
        mock.handle_error = lambda *_: None  # a client that timed out has hung up
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for number, name in enumerate(COLOURS):
        write_film(folder / f"{number}.mp4", [Image.new("RGB", (1024, 64), name)] * 4, 4)
    return folder


@pytest.fixture
def ask(cli, server, clips):
    def run(*flags):
        result = cli(
            "caption", clips, "--server", server.url, "--model=eyes", "--format=jsonl", *flags
        )
        assert KEY not in result.stdout + result.stderr
        records = map(json.loads, result.stdout.splitlines())
        return result, [record.get("caption") or record["error"] for record in records]

    return run


def test_small_frames_go_out_together_and_plain_words_come_back(server, ask):
    together = threading.Barrier(3, timeout=20)
    server.answer = lambda r: (together.wait(), reply(f"so {colour(r)},\n*very* much"))[1]
    result, said = ask()
    assert result.exit_code == 0 and said == [f"so {name}, very much" for name in COLOURS]
    request = server.requests[0]
    assert [picture.size for picture in pictures(request)] == [(512, 32)] * 4
    times = [part["text"] for part in request["messages"][0]["content"][:-1:2]]
    assert times == ["At 0 s.", "At 0.25 s.", "At 0.5 s.", "At 0.75 s."]
    assert (request["model"], request["path"]) == ("eyes", "/v1/chat/completions")
    assert request["key"] == f"Bearer {KEY}"


def test_the_flags_reach_the_server(server, ask):
    ask("--prompt", "Which colour?", "--frames", 2, "--max-tokens", 9)
    request = server.requests[0]
    assert request["messages"][0]["content"][-1]["text"] == "Which colour?"
    assert (len(pictures(request)), request["max_tokens"]) == (2, 9)


@pytest.mark.parametrize(
    ("text", "caption"),
    [
        ("<think>Is it **red**?</think>\n\nA **red** wall.", "A red wall."),
        ("It may be red.\n</think>\nA red wall.", "A red wall."),
        ([{"type": "thinking", "text": "Hm."}, {"type": "text", "text": "Red."}], "Red."),
        ('{"sign": "\\"*Stop*\\""}', '{"sign": "\\"*Stop*\\""}'),
    ],
)
def test_thoughts_and_markup_are_left_out(server, ask, text, caption):
    server.answer = lambda _: reply(text)
    assert ask()[1] == [caption] * 3


def geminis_limit(delay, quota="RequestsPerMinute"):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    return 429, [{"error": {"code": 429, "message": "Over the quota.", "details": details}}]


@pytest.mark.parametrize(
    ("busy", "seconds"),
    [
        (refusal(429, "slow down", {"Retry-After": "7"}), 7),
        (geminis_limit("34s"), 34),
        (refusal(429, "Please try again in 1m2.5s."), 62.5),
    ],
)
def test_a_busy_server_is_left_alone_as_long_as_it_asks(server, ask, busy, seconds, monkeypatch):
    waits, usual = [], server.answer
    monkeypatch.setattr("time.sleep", waits.append)
    server.answer = lambda request: busy if len(server.requests) <= 5 else usual(request)
    assert ask("--requests", 1)[1] == [f"it is {name}" for name in COLOURS]
    assert waits.count(seconds) == 5


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply(" "), "empty"),
        (reply(None), "empty"),
        ((200, {"model": "eyes", "choices": []}), "empty"),
        (reply("A man is", "length"), "cut off"),
        (reply(None, refusal="I cannot."), "refused it: I cannot."),
        (reply("A", "content_filter"), "refused"),
        (reply("A man", "content_filter: PROHIBITED_CONTENT"), "PROHIBITED_CONTENT"),
        ((200, {"choices": [{"finish_reason": "content_filter: OTHER"}]}), "refused it"),
        (reply("A man is", "error"), "cut off (error)"),
        (reply("A man is", "abort"), "cut off (abort)"),
        (reply("A man is", None), "cut off"),
        (reply("<think>A man is"), "empty"),
        ((200, {"error": {"message": "upstream is down"}}), "upstream is down"),
        (refusal(400, f"bad picture for {KEY}"), "HTTP 400: bad picture for [key]"),
        (refusal(403, "flagged by moderation"), "HTTP 403"),
        (refusal(500, "crashed", {"Retry-After": "0.01"}), "HTTP 500"),
    ],
)
def test_a_clip_without_a_whole_answer_fails_alone(server, ask, answer, cause):
    usual = server.answer
    server.answer = lambda request: answer if colour(request) == "green" else usual(request)
    result, (red, green, blue) = ask()
    assert (result.exit_code, red, blue) == (1, "it is red", "it is blue")
    assert "1.mp4: the server" in green and cause in green


def test_a_reply_cut_at_the_users_own_limit_is_kept_with_a_warning(server, ask):
    server.answer = lambda _: reply("A man is", "length")
    result, said = ask("--max-tokens", 3)
    assert said == ["A man is"] * 3 and "0.mp4: the reply was cut off" in result.stderr


def test_unfinished_thoughts_do_not_pass_for_a_short_reply(server, ask):
    answers = iter(
        [reply("Hm.</think>Red."), reply("Let me", "length"), reply("<think>", "length")]
    )
    server.answer = lambda _: next(answers)
    _, (red, *others) = ask("--max-tokens", 3, "--requests", 1)
    assert red == "Red." and all("Give a larger --max-tokens" in error for error in others)


def test_a_server_that_answers_in_turn_is_given_time_for_its_queue(server, monkeypatch):
    connection, timeouts = Connection(server.url, timeout=5), []

    def answer(request):
        timeouts.append(request.extensions["timeout"]["read"])
        if len(timeouts) == 1:  # another request is answered while this one waits
            connection.post(server.url, {})
            raise httpx.ReadTimeout("too long")
        return httpx.Response(200, json="done")

    connection._client = httpx.Client(transport=httpx.MockTransport(answer))
    monkeypatch.setattr("time.sleep", lambda _: None)
    assert (connection.post(server.url, {}), timeouts) == ("done", [5, 5, 20])


def as_ollama(server, frame_tokens, limit, version="0.13.0"):
    """Like the real one, it has a model's own limit, and drops frames unless it is forbidden."""

    def answer(request):
        (message,) = request["messages"]
        room = min(request["options"]["num_ctx"], limit) // frame_tokens
        if len(message["images"]) > room and request["truncate"] is False and version != OLD:
            return 400, {"error": "the input length exceeds the context length"}
        seen = len(message["images"][-room:])
        said = {"content": f"{seen} frames", "thinking": "Hm."}
        read = 30 + seen * frame_tokens
        return 200, {"message": said, "done_reason": "stop", "prompt_eval_count": read}

    server.pages = {"/": "Ollama is running", "/api/version": json.dumps({"version": version})}
    server.answer = answer


def test_ollama_gets_one_request_at_a_time_and_room_for_every_frame(server, ask):
    as_ollama(server, frame_tokens=2000, limit=32768)
    assert ask("--detail")[1] == ["8 frames"] * 3
    contexts = [request["options"]["num_ctx"] for request in server.requests]
    assert contexts == [12288, 24576, 24576, 24576]
    assert server.requests[0]["path"] == "/api/chat"
    assert ServerCaptioner(Options(model="eyes", server=server.url)).workers == 1
    assert "At 0 s." in server.requests[0]["messages"][0]["content"]


def test_an_old_ollama_is_checked_once_for_each_size_of_prompt(server, ask):
    as_ollama(server, frame_tokens=2000, limit=32768, version=OLD)
    assert ask("--detail")[1] == ["8 frames"] * 3
    sent = [len(request["messages"][0]["images"]) for request in server.requests]
    assert sent == [8, 9, 8, 9, 8, 8]


@pytest.mark.parametrize("version", [OLD, "0.24.0"])
def test_frames_beyond_a_models_own_limit_give_no_caption(version, server, ask):
    as_ollama(server, frame_tokens=729, limit=2048, version=version)
    result, said = ask()
    assert not said and "Give fewer --frames" in result.stderr


def test_an_ollama_behind_a_proxy_gives_no_caption_from_some_of_the_frames(server, ask):
    def answer(request):
        seen = min(len(pictures(request)), 5)  # as in its default context
        marks = {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": 13 + 76 * seen}}
        return 200, reply(f"{seen} frames")[1] | marks

    server.answer = answer
    assert ask()[1] == ["4 frames"] * 3
    result, said = ask("--detail")
    assert not said and "OLLAMA_CONTEXT_LENGTH=12288" in result.stderr


def test_a_silent_server_times_out(server, ask, monkeypatch):
    monkeypatch.setattr("vidcap.video.models.connection.RETRIES", 0)
    released = threading.Event()
    server.answer = lambda _: (released.wait(20), reply("late"))[1]
    _, said = ask("--timeout", 0.2)
    released.set()
    assert len(said) == 3 and all("timed out after 0.2 s" in error for error in said)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (refusal(401, f"Incorrect API key: {KEY}"), "VIDCAP_API_KEY"),
        (refusal(403, "Forbidden"), "VIDCAP_API_KEY"),
        (refusal(400, "API key not valid"), "VIDCAP_API_KEY"),
        (refusal(402, "Pay first"), "no credit"),
        (geminis_limit("9s", "RequestsPerDay"), "quota left (HTTP 429: Over the quota.)"),
        (geminis_limit("3600s"), "left for 3600 s"),
        (refusal(404, "try pulling it first"), "no model 'eyes'"),
        (refusal(400, "The model `eyes` does not exist"), "no model 'eyes'"),
        (refusal(307, "moved", {"Location": "/elsewhere"}), "redirects"),
        ((200, {"hello": "world"}), "does not answer as a chat API"),
    ],
)
def test_a_fault_that_every_clip_would_meet_stops_at_once(server, ask, answer, cause):
    server.answer = lambda _: answer
    result, said = ask("--requests", 1)
    assert (result.exit_code, said) == (1, []) and cause in result.stderr
    assert [request["path"] for request in server.requests] == ["/v1/chat/completions"]


@pytest.mark.parametrize(
    ("message", "answered", "asked"),
    [("takes no images", 0, 8), ("takes no images", 5, 13), ("flagged by moderation", 0, 15)],
)
def test_an_error_that_clip_after_clip_meets_stops_the_job(server, clips, message, answered, asked):
    def answer(_):
        number = len(server.requests)
        return reply("red") if number == answered else refusal(400, f"{message} (req-{number})")

    server.answer = answer
    captioner = vidcap.Captioner(model="eyes", server=server.url, requests=1)
    stops = pytest.raises(vidcap.ModelError, match=f"8 clips in a row.*{message}")
    with stops if asked < 15 else nullcontext():
        list(captioner.stream([(clips / "0.mp4").read_bytes()] * 15))
    assert len(server.requests) == asked


@pytest.mark.parametrize("field", ["param", "message"])
def test_settings_that_a_model_refuses_are_adapted(server, ask, field):
    def strict(request):
        refused = [name for name in ("temperature", "max_tokens") if name in request]
        if refused:
            return refusal(400, **{"message": "Unsupported", field: refused[0]})
        return reply(f"{request['max_completion_tokens']} tokens")

    server.answer = strict
    assert ask("--max-tokens", 50)[1] == ["50 tokens"] * 3


def test_openais_secrets_are_for_openai_alone(server, ask, monkeypatch):
    monkeypatch.delenv("VIDCAP_API_KEY")
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Team: {KEY}")
    assert ask()[0].exit_code == 0
    assert len(server.headers) == 4 and KEY not in "".join(server.headers)
    own = credentials("https://api.openai.com/v1")
    assert (own["Authorization"], own["X-Team"], len(own)) == (f"Bearer {KEY}", KEY, 4)
    assert not credentials("http://api.openai.com/v1")
    assert not credentials("https://api.openai.com.example/v1")


def test_a_password_in_the_url_is_refused_and_not_repeated(cli, server, clips):
    url = server.url.replace("//", f"//me:{KEY}@")
    result = cli("caption", clips, "--server", url, "--model", "eyes")
    assert result.exit_code == 2 and KEY not in result.stderr and not server.requests


def test_torch_is_not_even_imported(server, clips):
    code = (
        f"import sys, vidcap; said = vidcap.caption({str(clips)!r}, server={server.url!r}, "
        "model='eyes'); print(said[0].caption, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "it is red False\n"
