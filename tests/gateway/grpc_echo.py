"""A server on gRPC's own library that speaks nothing else, and returns its inputs.

python -m tests.gateway.grpc_echo HOST:PORT
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

MODEL = "echo"


def echo(request):
    reply = service_pb2.ModelInferResponse(model_name=request.model_name, id=request.id)
    reply.model_version = request.model_version
    for given in request.inputs:
        output = reply.outputs.add(name=given.name, datatype=given.datatype, shape=given.shape)
        if given.HasField("contents"):
            output.contents.CopyFrom(given.contents)
    reply.raw_output_contents.extend(request.raw_input_contents)
    for key, value in request.parameters.items():
        reply.parameters[key].CopyFrom(value)
    return reply


class Echo(service_pb2_grpc.GRPCInferenceServiceServicer):
    def ModelInfer(self, request, context):
        metadata = dict(context.invocation_metadata())
        if request.model_name != MODEL:
            context.abort(grpc.StatusCode.NOT_FOUND, "no such model")
        if "fail" in metadata:
            context.abort(grpc.StatusCode[metadata["fail"]], "it failed: 100% ü")
        if "tell" in metadata:
            context.send_initial_metadata([("told-bin", metadata["tell-bin"])])
            context.set_trailing_metadata([("remaining", str(context.time_remaining()))])
        time.sleep(float(metadata.get("sleep", 0.002)))
        return echo(request)

    def ModelStreamInfer(self, requests, context):
        for request in requests:
            if request.model_name != MODEL:
                context.abort(grpc.StatusCode.NOT_FOUND, "no such model")
            yield service_pb2.ModelStreamInferResponse(infer_response=echo(request))

    def ModelReady(self, request, context):
        return service_pb2.ModelReadyResponse(ready=request.name == MODEL and request.version != "2")

    def ModelMetadata(self, request, context):
        reply = service_pb2.ModelMetadataResponse(name=request.name, versions=["1"], platform="python")
        reply.inputs.add(name="x", datatype="FP32", shape=[-1, 3])
        return reply

    def ServerMetadata(self, request, context):
        return service_pb2.ServerMetadataResponse(name="echo server", extensions=["a", "b"])


def start(address, credentials=None):
    server = grpc.server(ThreadPoolExecutor(16))
    service_pb2_grpc.add_GRPCInferenceServiceServicer_to_server(Echo(), server)
    if credentials:
        server.add_secure_port(address, credentials)
    else:
        server.add_insecure_port(address)
    server.start()
    return server


if __name__ == "__main__":
    start(sys.argv[1]).wait_for_termination()
