"""What callbacks/loop/jobs.py assumes of Dash beyond its documentation. A failure here names what has changed."""

import inspect
import json
import re
import time

import dash
import pytest
from dash.background_callback.managers import BaseBackgroundCallbackManager
from dash.types import RendererHooks

from app import create_app
from callbacks.loop.jobs import Manager
from cocluster.hosting.config import Config

CALLS = {
    "make_job_fn": ["fn", "progress", "key"],
    "build_cache_key": ["fn", "args"],
    "call_job_fn": ["key"],
    "get_progress": ["key"],
    "get_result": ["key", "job"],
    "job_running": ["job"],
    "terminate_job": ["job"],
    "get_updated_props": ["key"],
}


@pytest.mark.parametrize(("name", "first"), CALLS.items())
def test_the_managers_methods_still_take_these_arguments(name, first):
    assert name in vars(Manager)
    taken = list(inspect.signature(getattr(BaseBackgroundCallbackManager, name)).parameters)[1:]
    assert taken[: len(first)] == first, f"Dash {dash.__version__} calls {name} with {taken}"


def test_the_renderer_still_takes_the_hook_that_reports_a_failed_request():
    assert "callback_resolved" in RendererHooks.__annotations__


def test_a_job_is_started_within_the_request_and_polled_by_its_handle(tmp_path):
    client = create_app(Config(home=tmp_path)).server.test_client()
    config = json.loads(re.search(r'id="_dash-config"[^>]*>(.*?)</script>', client.get("/").text)[1])
    order = {"job": {"task": "read", "recipe": {"data": "0" * 32}}, "run": "0000002a"}
    body = {
        "output": "job-result.data",
        "outputs": {"id": "job-result", "property": "data"},
        "inputs": [{"id": "job", "property": "data", "value": order}],
        "changedPropIds": ["job.data"],
    }
    signed = {"endId": config["end_id"]} if "end_id" in config else {}
    handle = client.post("/_dash-update-component", json=body, query_string=signed).json
    assert {"cacheKey", "job"} <= handle.keys(), "Dash no longer answers a background callback with a handle"
    time.sleep(0.05)
    asked = signed | {name: handle[name] for name in ("cacheKey", "job")}
    reply = client.post("/_dash-update-component", json=body, query_string=asked).json
    result = reply["response"]["job-result"]["data"]
    assert result["run"] == order["run"], "Dash no longer passes the callback's inputs to build_cache_key"
    assert "not available" in result["problem"], "Dash no longer calls build_cache_key within the visitor's request"
