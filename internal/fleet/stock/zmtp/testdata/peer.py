"""A libzmq peer: peer.py REQ|SUB ADDRESS.

It prints nothing and checks nothing. It sends back what it is sent, for the Go test to judge.
"""

import sys

import zmq


def main(kind: str, address: str) -> None:
    context = zmq.Context()
    request = context.socket(zmq.REQ)
    request.setsockopt(zmq.IDENTITY, b"i" * 255)
    request.connect(address)
    request.send(b"hello")
    if kind == "REQ":
        while True:
            request.send_multipart(request.recv_multipart())

    subscriber = context.socket(zmq.SUB)
    subscriber.setsockopt(zmq.HEARTBEAT_IVL, 5)
    subscriber.setsockopt(zmq.HEARTBEAT_TIMEOUT, 60_000)
    subscriber.setsockopt(zmq.SUBSCRIBE, b"wanted")
    subscriber.connect(request.recv().decode())
    request.send_multipart(subscriber.recv_multipart())
    subscriber.setsockopt(zmq.UNSUBSCRIBE, b"wanted")
    request.recv()


if __name__ == "__main__":
    main(*sys.argv[1:])
