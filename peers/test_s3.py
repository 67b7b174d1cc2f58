"""Datasets on a real S3 server, reached through a proxy that counts requests and breaks them."""

import json
import os
import subprocess
import time
import uuid
from unittest.mock import patch

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector

import dtype as dt
import s3_proxy
import s3_server
from s3_proxy import Fault
from s3_server import BUCKET, HOST, KEY, SECRET

LARGE = 30_000  # Rows of 1 KiB: four parts.


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with s3_server.start(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture(scope="module")
def files(port):
    return s3_server.file_system(port)


@pytest.fixture
def proxy(port):
    with s3_proxy.start(port) as proxy:
        yield proxy


@pytest.fixture
def s3(rust, proxy):
    program = rust("s3")
    with patch.dict(os.environ, s3_server.environment(proxy.port), clear=True):
        yield program


@pytest.fixture
def url():
    return f"s3://{BUCKET}/{uuid.uuid4()}"


def key(url):
    return url.removeprefix("s3://")


def objects(files, url):
    found = files.get_file_info(FileSelector(key(url), allow_not_found=True, recursive=True))
    return sorted((info for info in found if info.is_file), key=lambda info: info.path)


def batches(s3, url, **settings):
    return json.loads(s3("read", url, *(f"{name}={value}" for name, value in settings.items())).stdout)


def ids(s3, url, **settings):
    return [id for batch in batches(s3, url, **settings) for id in batch]


def table(rows):
    values = (np.array(rows)[:, None] + np.arange(256)).astype(np.float32)
    return pa.table({"id": list(rows), "values": pa.array(list(values), pa.list_(pa.float32()))})


def paused(s3, *args):
    pipe = subprocess.PIPE
    process = subprocess.Popen([s3.path, *map(str, args)], stdin=pipe, stdout=pipe, stderr=pipe, text=True)
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    return process


def race(s3, url, mode, count, rows):
    """Has writers commit at the same moment, and gives what each said."""
    writers = [paused(s3, "write-after-pause", url, mode, n * rows, (n + 1) * rows) for n in range(count)]
    for writer in writers:
        print(file=writer.stdin, flush=True)
    said = [writer.communicate()[1] for writer in writers]
    assert [writer.returncode for writer in writers] == [1 if text else 0 for text in said]
    return said


def aborts(proxy):
    return sum(line.startswith("DELETE") and "uploadId" in line for line in proxy.requests)


@pytest.mark.parametrize("rows", [0, 100, LARGE])
def test_pyarrow_reads_what_we_write(s3, files, url, rows):
    s3("write", url, "create", 0, rows)
    assert len(objects(files, url)) == 1
    written = pq.read_table(key(url), filesystem=files)
    assert written["id"].to_pylist() == ids(s3, url) == list(range(rows))
    values = np.asarray(written["values"].combine_chunks().flatten()).reshape(rows, 256)
    assert np.array_equal(values, np.arange(rows)[:, None] + np.arange(256))


@pytest.mark.parametrize("index", [False, True])
def test_we_read_what_pyarrow_writes_in_few_requests(s3, proxy, files, url, index):
    options = {"write_page_index": index, "use_dictionary": False, "compression": None}
    pq.write_table(
        table(range(LARGE)), f"{key(url)}/a.parquet", filesystem=files, data_page_size=1 << 16, **options
    )
    assert ids(s3, url) == list(range(LARGE))
    assert len(proxy.requests) < 80  # There are about 470 pages.
    assert sorted(ids(s3, url, seed=1)) == list(range(LARGE))


@pytest.mark.parametrize("rows", [50, 10_000])
def test_concurrent_appends_all_arrive(s3, files, url, rows):
    assert race(s3, url, "append", 4, rows) == [""] * 4
    assert len(objects(files, url)) == 4
    assert sorted(ids(s3, url)) == list(range(4 * rows))
    assert pq.read_table(key(url), filesystem=files).num_rows == 4 * rows


@pytest.mark.parametrize("rows", [50, 20_000])
def test_one_of_racing_creates_wins(s3, proxy, files, url, rows):
    proxy.delay = 0.05  # So that all have listed before any has committed.
    said = race(s3, url, "create", 3, rows)
    winner = said.index("")
    assert sum("already holds" in text for text in said) == 2
    assert len(objects(files, url)) == 1
    assert ids(s3, url) == list(range(winner * rows, (winner + 1) * rows))
    assert aborts(proxy) == (2 if rows > 50 else 0)


def test_a_claim_that_is_left_behind_disturbs_no_reader(s3, proxy, files, url):
    proxy.fault = lambda line: Fault.REFUSE if line.startswith("DELETE") or "?delete" in line else None
    s3("write", url, "create", 0, 10)
    assert [info.base_name[:5] for info in objects(files, url)] == [".dtyp", "part-"]
    s3("write", url, "append", 10, 20)
    assert ids(s3, url) == pq.read_table(key(url), filesystem=files)["id"].to_pylist() == list(range(20))
    options = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "aws_region": "us-east-1"}
    options |= {"aws_endpoint_url": f"http://{HOST}:{proxy.port}", "aws_allow_http": "true"}
    assert pl.read_parquet(f"{url}/", storage_options=options, credential_provider=None).height == 20


def test_ranks_get_the_order_of_a_local_copy_and_fetch_their_share(s3, proxy, files, url, tmp_path):
    for start, end in [(0, 100), (100, LARGE), (LARGE, LARGE + 7000)]:
        s3("write", url, "append", start, end)
    for info in objects(files, url):
        (tmp_path / info.base_name).write_bytes(files.open_input_file(info.path).read())
    size = sum(info.size for info in objects(files, url))
    for settings in [{}, {"map": 1}, {"seed": 7}, {"seed": 7, "map": 1}]:
        seen = []
        for rank in range(4):
            proxy.answered.clear()
            proxy.requests.clear()
            own = batches(s3, url, rank=rank, world=4, **settings)
            assert size / 4.1 < sum(proxy.answered) < 1.2 * size / 4, settings
            assert len(proxy.requests) < (90 if "seed" in settings else 30), settings
            assert own == batches(s3, tmp_path, rank=rank, world=4, **settings)
            seen += [id for batch in own for id in batch]
        assert sorted(seen) == list(range(LARGE + 7000))
        assert (seen != sorted(seen)) == ("seed" in settings)
    assert ids(s3, url, seed=1, window=8 << 20) == ids(s3, tmp_path, seed=1, window=8 << 20)


@pytest.mark.parametrize("request_part", ["partNumber=2", "partNumber=4", "POST"])
def test_a_failed_upload_is_aborted_and_leaves_the_dataset_as_it_was(s3, proxy, files, url, request_part):
    s3("write", url, "create", 0, 10)
    proxy.fault = lambda line: Fault.REFUSE if request_part in line and "uploadId" in line else None
    error = s3("write", url, "append", 10, LARGE, status=1).stderr
    assert error.startswith(url) and "403 Forbidden (AccessDenied)" in error
    assert aborts(proxy) == 1
    assert len(objects(files, url)) == 1
    assert ids(s3, url) == list(range(10))


def test_connections_that_break_are_tried_again(s3, proxy, url):
    proxy.fault = lambda line: (
        Fault.CUT if "partNumber=2" in line and proxy.requests.count(line) < 3 else None
    )
    s3("write", url, "create", 0, LARGE)
    assert sum("partNumber=2" in line for line in proxy.requests) == 3
    proxy.fault = lambda line: Fault.CUT if len(proxy.requests) % 5 == 0 else None
    assert ids(s3, url) == list(range(LARGE))


@pytest.mark.parametrize(("rows", "method"), [(10, "PUT"), (LARGE, "POST")])
def test_a_commit_whose_answer_is_lost_counts_as_made(s3, proxy, url, rows, method):
    def fault(line):
        commits = line.startswith(method) and "/part-" in line and "?uploads" not in line
        return Fault.HIDE_SUCCESS if commits else None

    proxy.fault = fault
    s3("write", url, "create", 0, rows)
    assert ids(s3, url) == list(range(rows))


def test_a_writer_that_is_dropped_or_killed_commits_nothing(s3, proxy, files, url):
    s3("abandon", url, 2 * LARGE)
    assert aborts(proxy) == 1
    writer = paused(s3, "write-after-pause", url, "create", 0, 2 * LARGE)
    writer.kill()
    writer.communicate()
    assert objects(files, url) == []
    assert "found no Parquet files" in s3("read", url, status=1).stderr


def test_writers_are_refused_when_they_are_opened(s3, proxy, files, url):
    for mode in ["replace", "petastorm"]:
        assert "in one step" in s3("write-after-pause", url, mode, 0, 1, status=1).stderr
    assert not any(line.startswith(("PUT", "POST")) for line in proxy.requests)
    s3("write", url, "create", 0, 1)
    assert "already holds" in s3("write", url, "create", 0, 1, status=1).stderr
    [file] = objects(files, url)
    assert "this is a file" in s3("write", f"s3://{file.path}", "append", 0, 1, status=1).stderr
    assert "NoSuchBucket" in s3("write", "s3://absent/a", "create", 0, 1, status=1).stderr


@pytest.mark.parametrize("how", ["changed", "removed"])
def test_reads_are_pinned_to_the_listed_version(s3, files, url, how):
    s3("write", url, "create", 0, 1000)
    [file] = objects(files, url)
    reader = paused(s3, "read-after-pause", url)
    if how == "changed":
        with files.open_output_stream(file.path) as stream:
            stream.write(bytes(file.size))
    else:
        files.delete_file(file.path)
    assert "was changed or removed after the dataset was opened" in reader.communicate("\n")[1]


def test_globs_files_and_partitions(s3, files, url):
    files.create_dir(f"{key(url)}/data")
    for name, rows in [("train-0", range(3)), ("train-1", range(3, 5)), ("test-0", range(5, 9))]:
        pq.write_table(table(rows), f"{key(url)}/data/{name}.parquet", filesystem=files)
    assert ids(s3, f"{url}/data/train-*") == ids(s3, f"{url}/*/train-?.parquet") == [0, 1, 2, 3, 4]
    assert ids(s3, f"{url}/data/test-0.parquet") == [5, 6, 7, 8]

    places = ["100%", "a/b c", "é+%41"]
    partitioned = table(range(3)).append_column("place", [places])
    pq.write_to_dataset(partitioned, f"{key(url)}/by place", ["place"], filesystem=files)
    assert sorted(s3("texts", f"{url}/by place/", "place").stdout.splitlines()) == places
    assert ids(s3, f"{url}/by place/place=100%25") == [0]


@pytest.mark.parametrize("flavour", ["current-thread", "multi-thread"])
def test_the_blocking_api_works_inside_tokio(s3, url, flavour):
    assert sum(json.loads(s3("in-tokio", flavour, url).stdout), []) == list(range(10_000))


def test_keys_come_from_a_profile(s3, url, tmp_path):
    keys = f"aws_access_key_id = {KEY}\r\naws_secret_access_key={SECRET}\r\n"
    (tmp_path / "credentials").write_text(f"# Keys\r\n[default]\r\n{keys}\r\n[Work]\r\n{keys}")
    (tmp_path / "config").write_text(
        "[default]\nregion = us-east-1\n[profile role]\nrole_arn = a\n"
        "[profile Work]\nregion = eu-west-1\ns3 =\n  max_concurrent_requests = 2\n"
    )
    os.environ.update(
        AWS_CONFIG_FILE=f"{tmp_path}/config", AWS_SHARED_CREDENTIALS_FILE=f"{tmp_path}/credentials"
    )
    del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    s3("write", url, "create", 0, 3)
    os.environ["AWS_PROFILE"] = "Work"
    assert ids(s3, url) == [0, 1, 2]
    for profile, reason in [("role", "uses `role_arn`"), ("absent", "is in neither")]:
        os.environ["AWS_PROFILE"] = profile
        assert reason in s3("read", url, status=1).stderr


def test_no_message_holds_credentials(s3, proxy, url):
    s3("write", url, "create", 0, 3)
    said = [
        s3(*command, status=1).stderr
        for bad in [
            f"s3://me:hunter22@{BUCKET}/a",
            f"s3://me:hun/ter22@{BUCKET}",
            f"{url}?sig=hunter22&se=1",
            f"{url}/x?sig=hunter22&a=[b",
        ]
        for command in [("read", bad), ("write", bad, "create", 0, 1)]
    ]
    proxy.fault = lambda line: Fault.REFUSE
    os.environ["AWS_SESSION_TOKEN"] = "hunter22"
    said.append(s3("read", url, status=1).stderr)
    assert "AccessDenied" in said[-1]
    del os.environ["AWS_SESSION_TOKEN"]
    for endpoint in [f"http://me:hunter22@{HOST}:{proxy.port}", f"http://{HOST}:{proxy.port}/?sig=hunter22"]:
        os.environ["AWS_ENDPOINT_URL"] = endpoint
        said.append(s3("read", url, status=1).stderr)
    for text in said:
        assert not any(secret in text for secret in [KEY, SECRET, "ter22", "Signature="]), text


def for_seconds(seconds, fault):
    end = time.monotonic() + seconds
    return lambda request: fault if time.monotonic() < end else None


def once(wanted, fault):
    faults = [fault]
    return lambda request: faults.pop() if faults and wanted in request else None


@pytest.mark.parametrize("fault", [Fault.UNAVAILABLE, Fault.CUT])
def test_an_outage_is_ridden_out(s3, proxy, url, fault):
    s3("write", url, "create", 0, LARGE)
    reader = paused(s3, "read-after-pause", url)
    writers = [paused(s3, "write-after-pause", f"{url}-{rows}", "create", 0, rows) for rows in (9, LARGE)]
    proxy.fault = for_seconds(6, fault)
    for process in reader, *writers:
        print(file=process.stdin, flush=True)
    assert sum(json.loads(reader.communicate()[0]), []) == list(range(LARGE))
    assert [writer.communicate()[1] for writer in writers] == ["", ""]
    assert [len(ids(s3, f"{url}-{rows}")) for rows in (9, LARGE)] == [9, LARGE]


@pytest.mark.parametrize(
    ("request_part", "fault"),
    [("partNumber=2", Fault.STALL), (".parquet HTTP", Fault.STALL), ("list-type", Fault.BREAK_OFF)],
)
def test_a_request_that_stalls_or_breaks_off_is_sent_again(s3, proxy, url, request_part, fault):
    os.environ["STALL_TIMEOUT"] = "2"
    proxy.fault = once(request_part, fault)
    s3("write", url, "create", 0, LARGE)
    assert ids(s3, url) == list(range(LARGE))
    assert proxy.fault(request_part) is None


def test_a_commit_that_an_outage_outlasts_says_that_it_is_unconfirmed_and_blocks_nobody(
    s3, proxy, files, url
):
    os.environ |= {"RETRY_FOR": "2", "STALL_TIMEOUT": "1"}
    writer = paused(s3, "write-after-pause", url, "create", 0, 9)

    def down_from_the_put(request):
        if request.startswith("PUT") and ".parquet" in request:
            proxy.fault = lambda request: Fault.UNAVAILABLE
            return Fault.UNAVAILABLE

    proxy.fault = down_from_the_put
    assert "(Unconfirmed)" in writer.communicate("\n")[1]
    proxy.fault = lambda request: None
    s3("write", url, "create", 0, 5)
    assert len(objects(files, url)) == 1 and ids(s3, url) == list(range(5))


@pytest.mark.parametrize("rows", [9, 10_000])
def test_of_racing_commits_with_one_key_one_adds_rows(s3, files, url, rows):
    for round, name in enumerate(["first", "second"], 1):
        writers = [paused(s3, "write-once-after-pause", url, name, 0, rows) for _ in range(3)]
        for writer in writers:
            print(file=writer.stdin, flush=True)
        assert sorted(writer.communicate()[0] for writer in writers) == ["false\n", "false\n", "true\n"]
        assert len(objects(files, url)) == round


def test_a_writer_that_is_cut_off_keeps_its_claim(s3, proxy, url):
    first, second = (paused(s3, "write-once-after-pause", url, "key", 0, 9) for _ in range(2))
    cut_off = []  # The name of the first writer's claim, and then of its file.
    outage = for_seconds(20, Fault.UNAVAILABLE)

    def fault(request):
        target = request.split()[1]
        if request.startswith("PUT") and len(cut_off) < 2 and target not in cut_off:
            cut_off.append(target)
        return outage(request) if len(cut_off) == 2 and target in cut_off else None

    proxy.fault = fault
    print(file=first.stdin, flush=True)
    while len(cut_off) < 2:
        time.sleep(0.05)
    assert [second.communicate("\n")[0], first.communicate()[0]] == ["false\n", "true\n"]
    assert ids(s3, url) == list(range(9))


def test_a_missing_object_and_a_log_above_are_noticed(s3, files, url):
    for start in range(3):
        s3("write", url, "append", start, start + 1)
    files.delete_file(objects(files, url)[1].path)
    assert "part-000001-" in s3("read", url, status=1).stderr

    pq.write_table(table(range(3)), f"{key(url)}-delta/k=1/a.parquet", filesystem=files)
    files.open_output_stream(f"{key(url)}-delta/_delta_log/0.json").close()
    assert "Delta Lake" in s3("read", f"{url}-delta/k=1", status=1).stderr


@pytest.mark.usefixtures("s3")
def test_mixes_packs_and_offsets_come_from_a_store_as_from_a_folder(url, tmp_path):
    def epochs(place):
        sources = [dt.open(f"{place}/{name}") for name in "ab"]
        mixed = dt.mix([(source, 1) for source in sources], rows=900)
        chunks = sources[0].offsets({"values": [-1, 3]}).balance("id").skip_bad_rows(9).select("id", "values")
        readers = [mixed.pack("values", 700), mixed.group_by_length("values"), chunks]
        return [
            [
                np.concatenate(
                    batch["values"].padded(0)[0]
                    if isinstance(batch["values"], dt.Ragged)
                    else batch["values"]
                ).tobytes()
                for batch in reader.shuffle(1, 200_000).shard(1, 2).batches(16)
            ]
            for reader in readers
        ]

    for place in (url, tmp_path):
        dt.write(f"{place}/a", table(range(600)))
        dt.write(f"{place}/b", table(range(1000, 1100)))
    assert epochs(url) == epochs(tmp_path)


@pytest.mark.usefixtures("s3")
def test_a_change_on_a_store_goes_to_another_location(url):
    for start in range(0, 30, 10):
        dt.write(f"{url}/old", {"id": np.arange(start, start + 10)}, mode="append", key=f"from {start}")
    with pytest.raises(dt.Error, match="option `to`"):
        dt.compact(f"{url}/old")
    assert dt.delete(f"{url}/old", "id between 5 and 14", to=f"{url}/new") == 10
    dt.write(f"{url}/new", {"id": np.arange(10)}, mode="append", key="from 0")
    dt.write(f"{url}/new", {"id": np.arange(30, 32)}, mode="append")
    assert dt.open(f"{url}/new")["id"].tolist() == [*range(5), *range(15, 32)]
    assert len(dt.open(f"{url}/old")) == 30
