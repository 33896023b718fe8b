FROM python:3.12-slim

RUN --mount=type=bind,target=/source pip install --no-cache-dir /source \
    && useradd --create-home roughstream

USER roughstream
WORKDIR /home/roughstream
# The installed package is read-only to this user, so compiled kernels are kept here.
ENV NUMBA_CACHE_DIR=/home/roughstream/.cache/numba PYTHONUNBUFFERED=1

EXPOSE 9464
ENTRYPOINT ["roughstream"]
CMD ["worker", "--health", "0.0.0.0:9464"]
