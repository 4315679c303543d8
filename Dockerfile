FROM python:3.14-slim AS build
# The compose file builds its demo feed with EXTRAS=[demo]. Serving needs no extra, and no torch.
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY models models
COPY src src
RUN python -m venv /opt/foreshock \
    && /opt/foreshock/bin/pip install --no-cache-dir -c requirements.lock ".${EXTRAS}"

FROM python:3.14-slim
COPY --from=build /opt/foreshock /opt/foreshock
# Compiled kernels are kept for one kind of processor. Naming it lets every node use these.
ARG CPU=generic
ENV PATH=/opt/foreshock/bin:$PATH \
    HOME=/tmp \
    NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    PYTHONUNBUFFERED=1
RUN foreshock compile
WORKDIR /tmp
USER 10001:10001
EXPOSE 6066
ENTRYPOINT ["foreshock"]
CMD ["worker", "--config=/etc/foreshock/desk.toml"]
