# From the root of a clone, on x86-64 or Arm:
#   docker build -f packaging/image/Dockerfile -t hongbao .

FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --locked --release --bin hongbao && scripts/image target/release/hongbao /image

FROM scratch
COPY --from=build /image /
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
# The daemon refuses these addresses until it has a certificate or HONGBAO_ALLOW_PLAINTEXT=true.
ENV PATH=/usr/bin \
    HONGBAO_HTTP=0.0.0.0:8680 \
    HONGBAO_BINARY=0.0.0.0:8681 \
    HONGBAO_ADMIN=0.0.0.0:8682
EXPOSE 8680 8681 8682
ENTRYPOINT ["/usr/bin/hongbao"]
CMD ["serve"]
