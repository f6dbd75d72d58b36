import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.lang.reflect.Field;
import java.util.StringJoiner;
import weka.classifiers.trees.J48;
import weka.classifiers.trees.j48.C45Split;
import weka.classifiers.trees.j48.ClassifierSplitModel;
import weka.core.Instances;
import weka.core.Utils;

/** Fits J48 to each line of standard input: its options, then an ARFF file, with tabs for line breaks. Answers in JSON. */
public class ServeJ48 {
    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] parts = line.split("\t", 2);
            try {
                Instances rows = new Instances(new StringReader(parts[1].replace('\t', '\n')));
                rows.setClassIndex(rows.numAttributes() - 1);
                J48 model = new J48();
                model.setOptions(Utils.splitOptions(parts[0]));
                model.buildClassifier(rows);
                System.out.println(json(get(model, "m_root"), rows, 0));
            } catch (Exception error) {
                System.out.println("{\"error\": \"" + error.getClass().getSimpleName() + "\"}");
            }
        }
    }

    /** An empty leaf predicts its parent's class. */
    static String json(Object node, Instances rows, int inherited) throws Exception {
        ClassifierSplitModel split = (ClassifierSplitModel) get(node, "m_localModel");
        int label = (boolean) get(node, "m_isEmpty") ? inherited : split.distribution().maxClass();
        if ((boolean) get(node, "m_isLeaf")) return "{\"prediction\": " + label + "}";
        StringJoiner children = new StringJoiner(",", "[", "]");
        for (Object child : (Object[]) get(node, "m_sons")) children.add(json(child, rows, label));
        int feature = ((C45Split) split).attIndex();
        String threshold = rows.attribute(feature).isNumeric() ? ", \"threshold\": " + get(split, "m_splitPoint") : "";
        return "{\"feature\": " + feature + threshold + ", \"children\": " + children + "}";
    }

    /** J48 prints its thresholds rounded, and has no other public view of its tree. */
    static Object get(Object owner, String name) throws Exception {
        for (Class<?> type = owner.getClass(); ; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (!field.getName().equals(name)) continue;
                field.setAccessible(true);
                return field.get(owner);
            }
        }
    }
}
