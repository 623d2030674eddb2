package example;

import hongbao.Hongbao;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

@SpringBootApplication
public class Application {
  public static void main(String[] arguments) {
    SpringApplication.run(Application.class, arguments);
  }

  /** Spring closes it when the application stops. */
  @Bean
  Hongbao hongbao(
      @Value("${hongbao.binary}") String addresses, @Value("${hongbao.api-key}") String apiKey) {
    return Hongbao.builder(addresses, apiKey).build();
  }
}
