package org.penstock.standin;

import com.bazaarvoice.jolt.Chainr;
import com.bazaarvoice.jolt.JsonUtil;
import com.bazaarvoice.jolt.JsonUtils;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.Validator;
import org.apache.nifi.expression.ExpressionLanguageScope;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.AbstractProcessor;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;

/** The Jolt library that NiFi's processor uses, under that processor's names. It validates nothing ahead. */
public class JoltTransformJSON extends AbstractProcessor {
    private static final Relationship SUCCESS = new Relationship.Builder().name("success").build();
    private static final Relationship FAILURE = new Relationship.Builder().name("failure").build();
    private static final PropertyDescriptor KIND = property("Jolt Transform", "jolt-transform-chain");
    private static final PropertyDescriptor SPECIFICATION = property("Jolt Specification", "{}");
    private static final PropertyDescriptor PRETTY = property("Pretty Print", "false");
    private static final Map<String, String> OPERATIONS = Map.of(
            "card", "cardinality",
            "modify-default", "modify-default-beta",
            "modify-define", "modify-define-beta",
            "modify-overwrite", "modify-overwrite-beta");

    @Override
    public Set<Relationship> getRelationships() {
        return Set.of(SUCCESS, FAILURE);
    }

    @Override
    protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
        return List.of(KIND, SPECIFICATION, PRETTY);
    }

    @Override
    public void onTrigger(ProcessContext context, ProcessSession session) {
        FlowFile file = session.get();
        if (file == null) {
            return;
        }
        JsonUtil json = JsonUtils.customJsonUtil(new ObjectMapper());
        String text;
        try (InputStream input = session.read(file)) {
            String kind = context.getProperty(KIND).getValue().replace("jolt-transform-", "");
            Object spec = json.jsonToObject(context.getProperty(SPECIFICATION).evaluateAttributeExpressions(file).getValue());
            Object chain = kind.equals("chain") ? spec : List.of(Map.of("operation", OPERATIONS.getOrDefault(kind, kind), "spec", spec));
            Object result = Chainr.fromSpec(chain).transform(json.jsonToObject(input), Map.of());
            text = context.getProperty(PRETTY).asBoolean() ? json.toPrettyJsonString(result) : json.toJsonString(result);
        } catch (Exception error) {
            getLogger().warn("It cannot be transformed", error);
            text = null;
        }
        if (text == null) {
            session.transfer(file, FAILURE);
            return;
        }
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        file = session.write(file, output -> output.write(bytes));
        session.transfer(session.putAttribute(file, "mime.type", "application/json"), SUCCESS);
    }

    private static PropertyDescriptor property(String name, String usual) {
        return new PropertyDescriptor.Builder().name(name).defaultValue(usual).addValidator(Validator.VALID)
                .expressionLanguageSupported(ExpressionLanguageScope.FLOWFILE_ATTRIBUTES).build();
    }
}
