# From the repository root: docker build -f docker/Dockerfile --target cpu -t rarecast .
FROM python:3.14.8-slim-trixie AS base

RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 rarecast \
    && install --directory --owner rarecast /workspace

WORKDIR /opt/rarecast
COPY pyproject.toml constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt uv
ENV UV_SYSTEM_PYTHON=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1 UV_CONSTRAINT=/opt/rarecast/constraints.txt
ENTRYPOINT ["tini", "--", "rarecast"]
CMD ["--help"]

FROM base AS wheel
COPY README.md dvc.yaml ./
COPY dags dags
COPY src src
RUN uv build --out-dir /wheels

# The dependencies change far less often than the code, so they get a layer of their own.
# torch's default wheels bring CUDA's libraries; the host needs only the driver.
FROM base AS cuda
RUN uv pip install --requirement pyproject.toml --extra cluster
RUN --mount=from=wheel,source=/wheels,target=/wheels uv pip install --no-deps /wheels/*.whl
USER rarecast
WORKDIR /workspace

FROM base AS cpu
RUN uv pip install --torch-backend cpu --requirement pyproject.toml --extra cluster
RUN --mount=from=wheel,source=/wheels,target=/wheels uv pip install --no-deps /wheels/*.whl
USER rarecast
WORKDIR /workspace
