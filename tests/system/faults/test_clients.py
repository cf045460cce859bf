"""Clients that vanish or stall, and a second server that is started by mistake."""

import contextlib

from urllib3 import encode_multipart_formdata

from faults.rig.api import VERDICTS, Post, ended, files_of, form, import_frames, items
from support.server import eventually


def test_broken_off_and_stalled_uploads_store_nothing_and_block_nobody(site, files):
    server, frames, layer = site.serve(), files.frames(40), files.layers[0]
    server.ok("PUT", "datasets/live/parts", data=files.parameters)
    stream, (upload, kind) = (
        "datasets/live/parts/1/layers/1/readings?offset=0",
        encode_multipart_formdata(form(frames)),
    )
    requests = [("datasets/new/imports/frames", upload), (f"{VERDICTS}?part=1", frames[0]), (stream, layer)]

    def begin(stack, path, body):
        post = stack.enter_context(Post(server, path, len(body), kind))
        post.send(memoryview(body)[:-100])
        return post

    def scratch():
        return list(site.blobs.glob("scratch/*/*"))

    with contextlib.ExitStack() as stack:
        for request in requests:
            begin(stack, *request)
        eventually(scratch)
    eventually(lambda: not scratch())
    assert server.request("GET", "datasets/new").status_code == 404
    assert items(server, VERDICTS) == server.ok("GET", "datasets/live/recordings") == []

    with contextlib.ExitStack() as stack:
        # More of each than the server has connections to Postgres.
        slow = begin(stack, *requests[0])
        for path, body in requests * 25:
            begin(stack, path, body[:10_000])
        assert server.ok("POST", f"{VERDICTS}?part=1", data=frames[0])["part"] == "1"
        assert server.ok("POST", stream, data=layer)["offset"] == len(layer)
        import_frames(server, "new", frames[:1])

        slow.send(upload[-100:])
        assert ended(server, f"jobs/{slow.answer()[2]['id']}")["result"]["added"] == 39
    assert files_of(server, "new") == frames


def test_a_second_server_on_a_data_folder_is_refused_and_harms_nothing(sites, files):
    site = sites()
    server = site.serve()
    import_frames(server, "before", files.frames(1))
    assert "another Meltwatch is using" in site.refusal("serve", "--listen=127.0.0.1:0", "--device=cpu")
    import_frames(server, "after", files.frames(1, 1))
    assert files_of(server, "before") + files_of(server, "after") == files.frames(2)
