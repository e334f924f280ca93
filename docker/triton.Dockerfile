# It holds no model: `snowsift triton-repository` writes one into a volume.
# triton.lock is for this base's Python 3.12 and CUDA 13. Releases before 25.07 have holes in the Python back end.
ARG TRITON_IMAGE=nvcr.io/nvidia/tritonserver:26.09-py3
FROM ${TRITON_IMAGE}
ARG PIP_INDEX_URL
USER 0
COPY docker/triton.lock docker/triton_probe.py docker/triton_cuda.py /opt/snowsift/
ENV HOME=/tmp ORT_DISABLE_TELEMETRY=1 PYTHONPATH=/opt/snowsift/python
# A folder of its own, since pip may not replace the packages that Ubuntu installed.
RUN python3 -m pip install --no-cache-dir --require-hashes --requirement /opt/snowsift/triton.lock --target "${PYTHONPATH}" \
    && python3 /opt/snowsift/triton_cuda.py \
    && useradd --uid 10001 --no-create-home --home-dir /tmp snowsift
USER 10001:10001
ENTRYPOINT ["tritonserver"]
