# Triton 2.51. It holds no model: `snowsift triton-repository` writes one into a volume.
ARG TRITON_IMAGE=nvcr.io/nvidia/tritonserver:24.10-py3
FROM ${TRITON_IMAGE}
ARG PIP_INDEX_URL
COPY docker/triton.lock docker/triton_probe.py /opt/snowsift/
RUN python3 -m pip install --no-cache-dir --require-hashes --requirement /opt/snowsift/triton.lock \
    && useradd --uid 10001 --no-create-home --home-dir /tmp snowsift
ENV HOME=/tmp ORT_DISABLE_TELEMETRY=1
USER 10001:10001
ENTRYPOINT ["tritonserver"]
