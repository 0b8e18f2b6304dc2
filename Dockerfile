FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/handcue/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/kernels \
    PYTHONUNBUFFERED=1

FROM base AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/handcue \
    && pip install --no-cache-dir '.[postgres]' \
    && install -m 755 deploy/image/entrypoint deploy/image/healthcheck /opt/handcue/bin \
    && mkdir /opt/handcue/kernels
RUN entrypoint python -m handcue.warming \
    && cp -R "$NUMBA_CACHE_DIR/." /opt/handcue/kernels

FROM base
COPY --from=build /opt/handcue /opt/handcue
RUN mkdir /data && chown 10001:10001 /data
ENV HOME=/tmp \
    HANDCUE_HOST=0.0.0.0 \
    HANDCUE_PORT=8000 \
    HANDCUE_STORE=sqlite:////data/sets.db \
    HANDCUE_LOG_FORMAT=json
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["healthcheck"]
ENTRYPOINT ["entrypoint", "handcue"]
CMD ["serve"]
