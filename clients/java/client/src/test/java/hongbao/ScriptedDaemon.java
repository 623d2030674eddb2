package hongbao;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** The daemon's end of one connection, which answers only when a test tells it to. */
final class ScriptedDaemon implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 8, InetAddress.getByName("127.0.0.1"));
  private Socket socket;
  private Frame.Reader requests;

  ScriptedDaemon() throws IOException {
    listener.setSoTimeout(60_000);
  }

  Hongbao.Builder client() {
    return Hongbao.builder("127.0.0.1:" + listener.getLocalPort(), "key")
        .connectTimeout(DevDaemon.PATIENCE)
        .attemptTimeout(DevDaemon.PATIENCE)
        .timeout(DevDaemon.PATIENCE);
  }

  /** Waits for the next request, and returns its id. */
  int receive() throws IOException {
    if (socket == null) {
      socket = listener.accept();
      socket.setSoTimeout(60_000);
      requests = new Frame.Reader(new DataInputStream(socket.getInputStream()));
      requests.next();
      socket.getOutputStream().write(FramesTest.example("welcome"));
    }
    requests.next();
    return requests.id();
  }

  void send(int id, Frame reply) throws IOException {
    socket.getOutputStream().write(reply.putInto(Frame.buffer(reply.size()), id).array());
  }

  void answerNextWithShare() throws IOException {
    send(receive(), FramesTest.reply("share"));
  }

  @Override
  public void close() throws IOException {
    listener.close();
    if (socket != null) {
      socket.close();
    }
  }
}
