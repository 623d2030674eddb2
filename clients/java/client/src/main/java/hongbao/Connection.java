package hongbao;

import hongbao.model.Code;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.security.cert.CertificateException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLException;

/**
 * One connection to one daemon, without retries. It has a thread that connects and then writes,
 * and a thread that reads. Callers never touch the socket, so they neither block on it nor close
 * it by being interrupted.
 */
final class Connection {
  /**
   * Bounds one write. If the connection stalls, the requests behind that write still count as never
   * sent, so they are answered {@code busy} and not {@code unknown}.
   */
  private static final int WRITE_BYTES_MAX = 128 << 10;
  /** For this long after a failure to connect, calls get that failure without another try. */
  private static final long RECONNECT_PAUSE_NANOS = 50_000_000;

  private final InetSocketAddress address;
  private final Options options;
  private final Socket socket = new Socket();
  private final Requests requests = new Requests();
  private final AtomicBoolean isWriterAsleep = new AtomicBoolean();
  private final long createdAt = System.nanoTime();
  private final Thread writer;
  private volatile long closedAt;

  /** Requests can be queued at once, and leave after {@link #start}. */
  Connection(InetSocketAddress address, Options options) {
    this.address = address;
    this.options = options;
    this.writer = Threads.daemon("writer-" + name(), this::connectAndWrite);
  }

  void start() {
    try {
      writer.start();
    } catch (OutOfMemoryError noThread) {
      close(Code.BUSY, noThread.toString());
    }
  }

  boolean needsReplacing(long now) {
    return requests.isClosed() && (requests.hasOpened() || now - closedAt > RECONNECT_PAUSE_NANOS);
  }

  void send(Requests.Attempt attempt) {
    requests.add(attempt);
    wakeWriter();
  }

  void checkDeadlines(long now) {
    if (!requests.hasOpened() && now - createdAt >= options.connectNanos) {
      close(Code.BUSY, "cannot connect in time");
    } else if (!requests.expire(now, options.attemptNanos)) {
      close(Code.BUSY, "the daemon has gone silent");
    }
    wakeWriter();
  }

  void close(Code code, String cause) {
    if (requests.isClosed()) {
      return;
    }
    closedAt = System.nanoTime();
    requests.close(new Refusal(code, name() + ": " + cause));
    LockSupport.unpark(writer);
    try {
      // Not the TLS socket above it, whose close waits for a write that may be stuck.
      socket.close();
    } catch (IOException ignored) {
      // Every request has its answer already.
    }
  }

  private String name() {
    return address.getHostString() + ":" + address.getPort();
  }

  private void wakeWriter() {
    if (isWriterAsleep.get() && requests.canWrite() && isWriterAsleep.getAndSet(false)) {
      LockSupport.unpark(writer);
    }
  }

  private void connectAndWrite() {
    try {
      write(connect());
    } catch (HongbaoException refusal) {
      close(refusal.code(), "it refused the API key or the version: " + refusal.getMessage());
    } catch (IOException | RuntimeException | Error failure) {
      close(codeOf(failure), "cannot connect: " + failure);
    }
  }

  /** {@code busy} invites a retry, which cannot mend a wrong port or a bad certificate. */
  private static Code codeOf(Throwable failure) {
    if (failure instanceof SSLException && failure.getCause() instanceof CertificateException) {
      return Code.UNAUTHORIZED;
    }
    return failure instanceof ProtocolException ? Code.INVALID_REQUEST : Code.BUSY;
  }

  private OutputStream connect() throws IOException {
    // Resolved anew for each connection, since a daemon's name may move to another address.
    socket.connect(new InetSocketAddress(address.getHostString(), address.getPort()));
    socket.setTcpNoDelay(true);
    Socket stream = options.tls == null ? socket : Tls.wrap(options.tls, socket, address);
    OutputStream out = stream.getOutputStream();
    Frame hello = Layouts.hello(options.apiKey);
    out.write(hello.putInto(Frame.buffer(hello.size()), 0).array());

    var replies = new Frame.Reader(new DataInputStream(stream.getInputStream()));
    Frame welcome = replies.next();
    if (welcome.kind == Frame.REFUSED) {
      throw Refusal.in(welcome).toException(null);
    }
    if (welcome.kind != Frame.WELCOME) {
      throw new ProtocolException("it is not hongbao's binary port");
    }
    ByteBuffer limits = welcome.fields().position(Short.BYTES);
    requests.open(limits.getInt(), limits.getInt(), System.nanoTime());
    Threads.daemon("reader-" + name(), () -> read(replies)).start();
    return out;
  }

  private void write(OutputStream out) {
    ByteBuffer buffer = Frame.buffer(WRITE_BYTES_MAX);
    try {
      while (awaitFrames()) {
        // Lets the callers that are ready to run add their frames to this write.
        Thread.yield();
        ByteBuffer frames = requests.takeFrames(buffer.clear());
        out.write(frames.array(), 0, frames.position());
      }
    } catch (IOException ignored) {
      // A daemon that has stopped reading still answers what it has read. The reader closes.
    }
  }

  private boolean awaitFrames() {
    while (!requests.canWrite() && !requests.isClosed()) {
      isWriterAsleep.set(true);
      if (!requests.canWrite()) {
        LockSupport.park(this);
      }
      isWriterAsleep.set(false);
    }
    return !requests.isClosed();
  }

  private void read(Frame.Reader replies) {
    try {
      while (true) {
        Frame reply = replies.next();
        requests.answer(replies.id(), reply);
        wakeWriter();
      }
    } catch (IOException | RuntimeException | Error failure) {
      close(Code.BUSY, failure.toString());
    }
  }
}
