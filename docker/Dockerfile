# Build from the repository's root:
#   docker build --file docker/Dockerfile --tag meltwatch:cpu .
#   docker build --file docker/Dockerfile --tag meltwatch:cuda --target cuda .

# The packages follow their distribution's security updates, so their versions are not pinned.
# hadolint global ignore=DL3008

FROM rust:1.95-bookworm AS source
WORKDIR /source
COPY . .

FROM source AS binary-cpu
RUN cargo install --locked --path . --root /opt/meltwatch

FROM source AS binary-cuda
RUN cargo install --locked --path . --root /opt/meltwatch --features cuda

FROM python:3.11-slim-bookworm AS fetcher
WORKDIR /source
COPY docker/fetch-onnxruntime docker/
COPY src/provision/onnxruntime.rs src/provision/

FROM fetcher AS runtime-cpu
RUN docker/fetch-onnxruntime onnxruntime /opt/onnxruntime

FROM fetcher AS runtime-cuda
RUN docker/fetch-onnxruntime onnxruntime-gpu /opt/onnxruntime

# The trainer compiles its kernels at run time against CUDA's headers, which only the devel image has.
FROM nvidia/cuda:13.0.1-cudnn-devel-ubuntu24.04 AS cuda
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates curl postgresql-16 tini \
    && rm -rf /var/lib/apt/lists/* /var/lib/postgresql/* /etc/ssl/private/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/meltwatch meltwatch
COPY --from=runtime-cuda /opt/onnxruntime /opt/onnxruntime
COPY --from=binary-cuda /opt/meltwatch/bin/meltwatch /usr/local/bin/
COPY LICENSE-* /usr/share/doc/meltwatch/
ENV ORT_DYLIB_PATH=/opt/onnxruntime/libonnxruntime.so \
    MELTWATCH_DATA_DIR=/var/lib/meltwatch \
    MELTWATCH_LISTEN=0.0.0.0:8080 \
    MELTWATCH_DEVICE=cuda
USER 10001:10001
VOLUME /var/lib/meltwatch
EXPOSE 8080
# The private Postgres leaves orphans, which process 1 must reap.
ENTRYPOINT ["tini", "--", "meltwatch"]
CMD ["serve"]

FROM debian:bookworm-slim AS cpu
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates curl postgresql-15 tini \
    && rm -rf /var/lib/apt/lists/* /var/lib/postgresql/* /etc/ssl/private/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/meltwatch meltwatch
COPY --from=runtime-cpu /opt/onnxruntime /opt/onnxruntime
COPY --from=binary-cpu /opt/meltwatch/bin/meltwatch /usr/local/bin/
COPY LICENSE-* /usr/share/doc/meltwatch/
ENV ORT_DYLIB_PATH=/opt/onnxruntime/libonnxruntime.so \
    MELTWATCH_DATA_DIR=/var/lib/meltwatch \
    MELTWATCH_LISTEN=0.0.0.0:8080 \
    MELTWATCH_DEVICE=cpu
USER 10001:10001
VOLUME /var/lib/meltwatch
EXPOSE 8080
ENTRYPOINT ["tini", "--", "meltwatch"]
CMD ["serve"]
