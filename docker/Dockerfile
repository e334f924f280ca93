# IMAGE is entry, services, ocr, embedding, trainer or deep. pyproject.toml lists what each one holds.
ARG PYTHON_IMAGE=python:3.11-slim-trixie

FROM ${PYTHON_IMAGE} AS build
ARG IMAGE=services
ARG PIP_INDEX_URL
ARG UV_DEFAULT_INDEX
ARG UV_FIND_LINKS
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never UV_SYSTEM_CERTS=1
RUN pip install --no-cache-dir uv==0.13.15
WORKDIR /checkout
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY docker/install.sh docker/
COPY services services
RUN docker/install.sh "${IMAGE}" /opt/snowsift

FROM ${PYTHON_IMAGE}
ARG IMAGE=services
# Debian's names, such as "eng deu".
ARG OCR_LANGUAGES=eng
RUN if [ "${IMAGE}" = ocr ]; then \
        for language in ${OCR_LANGUAGES}; do set -- "$@" "tesseract-ocr-${language}"; done \
        && apt-get update \
        && apt-get install --yes --no-install-recommends fonts-liberation tesseract-ocr "$@" \
        && apt-get clean \
        && rm -rf /var/lib/apt/lists/*; \
    fi \
    && useradd --uid 10001 --no-create-home --home-dir /tmp snowsift \
    && install --directory --owner snowsift /backups /intake
COPY --from=build /opt/snowsift /opt/snowsift
# Everything is written under /tmp, so the rest can be mounted read-only.
ENV PATH="/opt/snowsift/bin:${PATH}" HOME=/tmp
WORKDIR /tmp
USER 10001:10001
ENTRYPOINT ["snowsift"]
CMD ["--help"]
