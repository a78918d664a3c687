# Three images: the default, `--target slim` (without oneDNN) and `--target npu`
# (with the NPU toolchains). See docs/deploy.md.

FROM docker.io/library/debian:bookworm-slim AS base
WORKDIR /src
COPY Makefile ./
COPY mk mk
RUN apt-get update && apt-get install -y --no-install-recommends make

# Debian 12's libraries keep the image small. Its GCC is too old, so that comes from conda-forge.
FROM base AS build
RUN make build-packages && mk/need ca-certificates
COPY --from=docker.io/mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
RUN micromamba create -q -y -p /opt/gcc -c conda-forge gcc=16
COPY ops ops
COPY api api
COPY server server
COPY deploy deploy
# The compiler then goes, or its copies of libgomp and zlib would be collected instead of Debian's.
# glibc loads libgcc_s only when a thread exits, so ldd does not list it.
RUN make -j"$(nproc)" CC="/opt/gcc/bin/gcc --sysroot=/" \
        CFLAGS="-O2 -fno-asynchronous-unwind-tables" LDFLAGS=-s install \
    && rm -r /opt/gcc \
    && deploy/collect /slim /usr/local/bin/opserve /usr/local/lib/opserve/opserve \
        /lib/*/libgcc_s.so.1 \
    && mkdir /slim/models \
    && deploy/collect /matrix /usr/local/lib/opserve/libopserve-onednn.so \
    && cd /slim && find . -type f -exec rm -f /matrix/{} \;

FROM base AS npu-tools
RUN make build-packages npu-packages
COPY server server
RUN make npu-tools BUILD=/usr/local/lib/opserve ENVS=/usr/local/lib/opserve

FROM base AS npu
RUN make npu-packages && mk/need libmicrohttpd12 libcjson1 libgomp1 libdnnl2 \
    && rm -rf /var/lib/apt/lists && mkdir /models
COPY --from=npu-tools /usr/local/lib/opserve/npu /usr/local/lib/opserve/npu
COPY --from=build /usr/local /usr/local
ENV OPSERVE_HOST=0.0.0.0 OPSERVE_MODELS=/models OPSERVE_DRIVER=arm,ort HOME=/tmp
USER 65532:65532
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=3s CMD ["/usr/local/bin/opserve", "--health-check"]
ENTRYPOINT ["/usr/local/bin/opserve"]

FROM scratch AS slim
COPY --from=build /slim /
ENV OPSERVE_HOST=0.0.0.0 OPSERVE_MODELS=/models
USER 65532:65532
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=3s CMD ["/usr/local/bin/opserve", "--health-check"]
ENTRYPOINT ["/usr/local/bin/opserve"]

FROM slim
COPY --from=build /matrix /
