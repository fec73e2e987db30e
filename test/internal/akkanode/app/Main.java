import {{.Package}}.actor.ActorSystem;
import {{.Package}}.management.cluster.bootstrap.ClusterBootstrap;
import {{.Package}}.management.javadsl.{{.Title}}Management;

/** A cluster node that does nothing but be a member. */
public class Main {
  public static void main(String[] args) {
    ActorSystem system = ActorSystem.create("app");
    {{.Title}}Management.get(system).start();
    ClusterBootstrap.get(system).start();
  }
}
