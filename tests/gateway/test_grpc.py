"""gRPC's own library on both sides of `spillway gateway`. test_real_clients.py has real model servers."""

import json
import queue
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import tritonclient.grpc as by_grpc
import tritonclient.http as by_rest
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.gateway import grpc_echo
from tools.sandbox.gateways import PORT, backend
from tools.sandbox.processes import SPILLWAY, program

INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
ARRAYS = [
    *(np.array([[np.iinfo(kind).min, 1, np.iinfo(kind).max]], kind) for kind in INTEGERS),
    *(np.array([[-0.0, np.finfo(kind).tiny, 1 / 3]], kind) for kind in (np.float16, np.float32, np.float64)),
    np.array([[True, False, True]]),
    np.array([[b"", 'ü "quoted"'.encode(), b"x" * 300]], object),
]
# JSON cannot hold these.
ONLY_BINARY = [
    np.array([[0x7FC01234, 0xFF800000, 1]], np.uint32).view(np.float32),
    np.array([[b"\xff\0"]], object),
]
TYPED_FIELDS = {
    "BOOL": "bool",
    "INT64": "int64",
    "UINT64": "uint64",
    "FP32": "fp32",
    "FP64": "fp64",
    "BYTES": "bytes",
}


@pytest.fixture(scope="module")
def echo(stage):
    address = stage.new_address()
    server = grpc_echo.start(f"{address}:{PORT}")
    yield address
    server.stop(None)


def serve(stage, name, replica, model, **more):
    spec = {"slo": {"latency": "10m"}, "modelName": "m"}
    stage.set_service(name, spec, backend("only", model, {16: 30}, **more))
    stage.add_replica(name, "only", replica)
    return stage.add_gateway(name)


@pytest.fixture(scope="module")
def direct(stage, echo):
    """A gateway that is reached through a second one, as half of a service's calls are."""
    serve(stage, "direct", echo, grpc_echo.MODEL, grpcPort=PORT)
    return stage.add_gateway("direct")


@pytest.fixture(scope="module")
def through_rest(stage, direct):
    """A gateway that takes the first for a REST server, so that a gRPC call is translated there and back."""
    return serve(stage, "twice", direct.address, "m")


def address_of(gateway):
    return f"{gateway.address}:{PORT}"


def inputs_for(client, arrays, **options):
    inputs = [client.InferInput(f"x{i}", a.shape, np_to_triton_dtype(a.dtype)) for i, a in enumerate(arrays)]
    for each, array in zip(inputs, arrays, strict=True):
        each.set_data_from_numpy(array, **options)
    return inputs


def bits(array):
    return (array.shape, array.tolist() if array.dtype == object else array.tobytes())


@pytest.mark.parametrize(
    ("client", "route"), [(by_grpc, "direct"), (by_rest, "direct"), (by_grpc, "through_rest")]
)
def test_tensors_arrive_bit_for_bit_merged_or_alone(request, client, route):
    gateway = request.getfixturevalue(route)

    def call(number):
        arrays = [
            np.full((1 + number % 2, 1), number),
            *(np.repeat(a, 1 + number % 2, 0) for a in ARRAYS + ONLY_BINARY),
        ]
        with client.InferenceServerClient(address_of(gateway)) as server:
            result = server.infer("m", inputs_for(client, arrays), request_id=str(number))
        assert [bits(result.as_numpy(f"x{i}")) for i in range(len(arrays))] == [bits(a) for a in arrays]
        response = result.get_response(as_json=True) if client is by_grpc else result.get_response()
        assert (response["model_name"], response["id"]) == ("m", str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(call, range(200)))


def test_a_json_client_can_use_a_server_that_speaks_only_grpc(direct):
    with by_rest.InferenceServerClient(address_of(direct)) as server:
        arrays = [array for array in ARRAYS if array.dtype != np.float16]
        outputs = [by_rest.InferRequestedOutput(f"x{i}", binary_data=False) for i in range(len(arrays))]
        given = {"text": "ü", "count": -3, "flag": True, "ratio": 0.5}
        result = server.infer(
            "m", inputs_for(by_rest, arrays, binary_data=False), "7", outputs, parameters=given
        )
        assert [bits(result.as_numpy(f"x{i}")) for i in range(len(arrays) - 1)] == [
            bits(a) for a in arrays[:-1]
        ]
        assert (result.get_response()["parameters"], result.get_response()["model_version"]) == (given, "7")
        assert server.get_model_metadata("m")["inputs"] == [
            {"name": "x", "datatype": "FP32", "shape": [-1, 3]}
        ]
        assert server.get_server_metadata()["extensions"] == ["a", "b"]
        assert server.is_model_ready("m", "1") and not server.is_model_ready("m", "2")
        with pytest.raises(InferenceServerException, match=r"400.*it failed: 100% ü"):
            server.infer("m", inputs_for(by_rest, ARRAYS), headers={"fail": "INVALID_ARGUMENT"})


@pytest.mark.parametrize("route", ["direct", "through_rest"])
def test_typed_contents_are_answered_typed(request, route):
    def call(number):
        asked = service_pb2.ModelInferRequest(model_name="m")
        for i, array in enumerate([np.array([[number]]), *(a for a in ARRAYS if a.dtype != np.float16)]):
            kind = np_to_triton_dtype(array.dtype)
            field = TYPED_FIELDS.get(kind, "uint" if kind.startswith("U") else "int") + "_contents"
            tensor = asked.inputs.add(name=f"x{i}", datatype=kind, shape=array.shape)
            getattr(tensor.contents, field).extend(array[0].tolist())
        assert stub.ModelInfer(asked) == grpc_echo.echo(asked)

    with (
        grpc.insecure_channel(address_of(request.getfixturevalue(route))) as channel,
        ThreadPoolExecutor(8) as pool,
    ):
        stub = service_pb2_grpc.GRPCInferenceServiceStub(channel)
        list(pool.map(call, range(100)))


@pytest.mark.parametrize("route", ["direct", "through_rest"])
def test_health_and_metadata(request, route):
    with by_grpc.InferenceServerClient(address_of(request.getfixturevalue(route))) as server:
        assert server.is_server_live() and server.is_server_ready() and server.is_model_ready("m")
        assert server.is_model_ready("m", "1") and not server.is_model_ready("m", "2")
        metadata = server.get_model_metadata("m")
        assert (metadata.name, metadata.versions, list(metadata.inputs[0].shape)) == ("m", ["1"], [-1, 3])
        assert server.get_server_metadata().name == "echo server"


def test_deadlines_metadata_statuses_and_compression_keep_their_meaning(direct):
    asked = service_pb2.ModelInferRequest(model_name="m", raw_input_contents=[bytes(4000)])
    asked.inputs.add(name="x", datatype="FP32", shape=[1, 1000])
    with grpc.insecure_channel(address_of(direct)) as channel:
        infer = service_pb2_grpc.GRPCInferenceServiceStub(channel).ModelInfer
        _, call = infer.with_call(asked, timeout=100, metadata=[("tell", ""), ("tell-bin", b"\0\xff")])
        assert dict(call.initial_metadata()).items() >= {("told-bin", b"\0\xff"), ("spillway-tier", "vm")}
        assert 70 < float(dict(call.trailing_metadata())["remaining"]) < 101
        for compression in (grpc.Compression.Gzip, grpc.Compression.Deflate):
            assert infer(asked, compression=compression) == grpc_echo.echo(asked)
        for code in ("FAILED_PRECONDITION", "OUT_OF_RANGE", "ALREADY_EXISTS", "DATA_LOSS", "UNAUTHENTICATED"):
            error = infer.future(asked, metadata=[("fail", code)]).exception()
            assert (error.code().name, error.details()) == (code, "it failed: 100% ü")
        late = infer.future(asked, timeout=0.2, metadata=[("sleep", "2")]).exception()
        assert late.code() == grpc.StatusCode.DEADLINE_EXCEEDED


def test_more_of_tritons_streams_stay_open_than_there_are_slots(direct):
    clients = [by_grpc.InferenceServerClient(address_of(direct)) for _ in range(3)]
    answers = queue.Queue()
    for client in clients:
        client.start_stream(lambda result, error: answers.put(error or result))
    for number in range(30):
        array = np.full((1, 100_000 * (number % 4)), number, np.float32)
        clients[number % 3].async_stream_infer("m", inputs_for(by_grpc, [array]))
        answer = answers.get(timeout=60)
        assert answer.get_response().model_name == "m"
        assert answer.get_response().raw_output_contents == [array.tobytes()]
    for client in clients:
        client.close()
    assert answers.empty()


def test_the_standard_health_service_follows_the_replicas(stage, echo):
    stage.set_service("watched", {"slo": {"latency": "1s"}}, backend("only", grpc_echo.MODEL, {1: 0.1}))
    serving, not_serving = b"\x08\x01", b"\x08\x02"
    with grpc.insecure_channel(address_of(stage.add_gateway("watched"))) as channel:
        check = channel.unary_unary("/grpc.health.v1.Health/Check")
        changes = channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", timeout=60)
        assert (check(b""), next(changes)) == (not_serving, not_serving)
        stage.add_replica("watched", "only", echo)
        assert (next(changes), check(b"")) == (serving, serving)


def test_an_endpoint_may_speak_grpc_over_tls(stage, tmp_path):
    address, key, certificate = stage.new_address(), tmp_path / "key", tmp_path / "certificate"
    make = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=echo -addext subjectAltName=IP:{address}".split()
    subprocess.run(
        [program("openssl"), *make, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    server = grpc_echo.start(f"{address}:{PORT}", credentials)
    endpoint = backend(
        "fn", grpc_echo.MODEL, {1: 30}, url=f"grpcs://{address}:{PORT}", maxInstances=2, warm=1
    )
    stage.set_service(
        "secure", {"slo": {"latency": "10m"}, "modelName": "m", "gateway": {"public": True}}, endpoint
    )
    gateway = stage.add_gateway("secure", SSL_CERT_FILE=str(certificate))
    large = np.arange(500_000, dtype=np.float32).reshape(1, -1)
    for client in (by_grpc, by_rest):
        with client.InferenceServerClient(address_of(gateway)) as connected:
            assert bits(connected.infer("m", inputs_for(client, [large])).as_numpy("x0")) == bits(large)
    assert gateway.metric("spillway_calls_total") == gateway.metric("spillway_calls_total", "answered") == 3
    server.stop(None)


def test_a_shared_gateway_routes_calls_and_streams_by_their_model(stage, echo):
    for name in ("left", "right"):
        spec = {"slo": {"latency": "10m"}, "modelName": name}
        stage.set_service(name, spec, backend(name, grpc_echo.MODEL, {1: 30}, grpcPort=PORT))
        stage.add_replica(name, name, echo)
    answers = queue.Queue()
    with by_grpc.InferenceServerClient(address_of(stage.add_shared_gateway(["left", "right"]))) as client:
        assert client.is_server_ready() and client.is_model_ready("right")
        assert client.infer("right", inputs_for(by_grpc, ARRAYS)).get_response().model_name == "right"
        client.start_stream(lambda result, error: answers.put(error or result))
        for number in range(5):
            array = np.full((1, 400_000), number, np.float32)
            client.async_stream_infer("left", inputs_for(by_grpc, [array]))
            assert bits(answers.get(timeout=60).as_numpy("x0")) == bits(array)
        with pytest.raises(InferenceServerException, match="NOT_FOUND"):
            client.infer("other", inputs_for(by_grpc, ARRAYS))


def test_plain_http2_is_served_too(direct):
    body = {"inputs": [{"name": "x", "shape": [1, 1], "datatype": "INT32", "data": [7]}]}
    command = [
        "curl",
        "-sf",
        "--http2-prior-knowledge",
        f"{direct.url}/v2/models/m/infer",
        "--json",
        json.dumps(body),
    ]
    assert json.loads(subprocess.check_output(command))["outputs"] == body["inputs"]


def test_load_and_profile_speak_it(echo, tmp_path):
    samples, trace, log = tmp_path / "samples.jsonl", tmp_path / "trace.csv", tmp_path / "log"
    inputs = [[{"name": "x", "shape": [1, 1], "datatype": "INT32", "data": [n]}] for n in range(20)]
    samples.write_text("".join(json.dumps({"inputs": each}) + "\n" for each in inputs))
    trace.write_text("seconds,requests\n0,10\n1,10\n")
    server = [f"--url=grpc://{echo}:{PORT}", f"--samples={samples}", "--objective=30s", "-ojson"]

    load = [SPILLWAY, "load", *server, f"--trace={trace}"]
    subprocess.run([*load, "--model=echo", f"--log={log}", "--log-answers"], check=True)
    lines = sorted(map(json.loads, log.read_text().splitlines()), key=lambda line: line["sample"])
    assert [line["answer"]["outputs"] for line in lines] == inputs
    assert (
        "no such model"
        in subprocess.run([*load, "--model=x"], capture_output=True, text=True, check=False).stderr
    )

    profile = [SPILLWAY, "profile", *server, "--model=echo", "--batch-sizes=1,4"]
    report = json.loads(subprocess.check_output(profile, cwd=tmp_path))
    assert report["best"]["batchSize"] == 4
